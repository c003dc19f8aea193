// Telling photos apart: by their names in any letter case, as some disks do.

export function isSameFile(one, other) {
  return one?.size === other.size && one.lastModified === other.lastModified;
}

/**
 * Every pasted picture is called image.png, and a download needs a name for each. `taken` maps names in lower
 * case to files. This gives the name that `file` has there, or else the first that is free.
 */
export function nameFor({ name, file }, taken, isSame = isSameFile) {
  for (let number = 1; ; number++) {
    const candidate = number === 1 ? name : name.replace(/(\.[^./]*)?$/, ` (${number})$1`);
    const holder = taken.get(candidate.toLowerCase());
    if (!holder || isSame(holder, file)) return candidate;
  }
}
