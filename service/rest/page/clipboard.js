// A button that copies text, and says whether it did.

export function copyButton(button, getText, announce) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    const { text, spoken } = getText();
    const copied = text && (await copy(text));
    button.textContent = copied ? "Copied" : "Not copied";
    const refusal = text ? "The browser refused to copy." : "There is no caption to copy.";
    announce(copied ? `Copied: ${spoken ?? text}` : refusal);
    setTimeout(() => (button.textContent = label), 2000);
  });
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // There is no clipboard API over plain HTTP, which is how a phone reaches a server at home.
    const focused = document.activeElement;
    const field = Object.assign(document.createElement("textarea"), {
      value: text,
      readOnly: true,
      className: "unseen",
    });
    document.body.append(field);
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    focused.focus({ preventScroll: true });
    return copied;
  }
}
