// Each visible line of text, with its role. `roles` pairs a selector with a role, and the first that fits wins.
(roles) => {
  const lines = [], groups = new Map(), range = document.createRange();
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()) && lines.length < 150; ) {
    const parent = node.parentElement, drawn = parent.closest("text");
    if (!node.data.trim() || !parent.checkVisibility({opacityProperty: true, visibilityProperty: true})) continue;
    const [selector, role] = roles.find(([one]) => parent.closest(one)) ?? [null, "other"];
    let owner = drawn ? parent.closest(selector ?? "text") : parent;
    while (!drawn && getComputedStyle(owner).display === "inline" && !owner.matches("nav a")) owner = owner.parentElement;
    if (!groups.has(owner)) groups.set(owner, groups.size);
    const style = getComputedStyle(parent), turn = drawn?.getScreenCTM() ?? {a: 1, b: 0};
    const size = 0.72 * parseFloat(style.fontSize) * Math.hypot(turn.a, turn.b) * (style.fontWeight > 500 ? 1.17 : 1);
    for (const word of node.data.matchAll(drawn ? /\S.*/g : /\S+/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const {left, top, right, bottom} = range.getBoundingClientRect(), last = lines.at(-1);
      if (right - left < 1 || top < -5 || left < -5 || bottom > innerHeight + 5 || right > innerWidth + 5) continue;
      const text = style.textTransform === "uppercase" ? word[0].toUpperCase() : word[0].trim();
      if (!drawn && last?.group === groups.get(owner) && Math.abs(last.box[3] - bottom) < size / 2) {
        last.text += " " + text;
        last.box[2] = Math.max(right, last.box[2]);
      } else {
        const upright = Math.abs(turn.b) < 3 * Math.abs(turn.a);
        lines.push({text, box: [left, top, right, bottom], size: upright ? size : 0, role, group: groups.get(owner)});
      }
    }
  }
  return lines;
}
