// A zip file with nothing compressed: photos are compressed already, and captions are small.

const UTF8_NAMES = 0x800;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

/** `files` is a list of [name, Blob]. */
export async function zip(files) {
  if (files.length >= 0xffff || files.reduce((sum, [, blob]) => sum + blob.size + 1024, 0) >= 2 ** 32) {
    throw new Error(
      "A zip made here holds up to 4 GB and 65,534 files. Download the sidecars alone, or a CSV.",
    );
  }
  const now = new Date();
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  const [contents, directory] = [[], []];
  let offset = 0;
  for (const [path, blob] of files) {
    const name = new TextEncoder().encode(path);
    const checksum = crc32(new Uint8Array(await blob.arrayBuffer()));
    // The zeros are the compression method and the length of the extra field.
    const shared = [
      ...u16(20, UTF8_NAMES, 0, time, date),
      ...u32(checksum, blob.size, blob.size),
      ...u16(name.length, 0),
    ];
    const header = Uint8Array.of(...u32(0x04034b50), ...shared, ...name);
    contents.push(header, blob);
    // Made on Unix, where unzip takes the name as UTF-8; no comment, disk 0, no text flag; an ordinary file.
    const attributes = [...u16(0, 0, 0), ...u32(0o100644 << 16)];
    directory.push(
      Uint8Array.of(...u32(0x02014b50), ...u16(0x314), ...shared, ...attributes, ...u32(offset), ...name),
    );
    offset += header.length + blob.size;
  }
  const directorySize = directory.reduce((sum, entry) => sum + entry.length, 0);
  const end = [
    ...u32(0x06054b50),
    ...u16(0, 0, files.length, files.length),
    ...u32(directorySize, offset),
    ...u16(0),
  ];
  return new Blob([...contents, ...directory, Uint8Array.from(end)], { type: "application/zip" });
}

function crc32(bytes) {
  let crc = ~0;
  for (let at = 0; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  return ~crc;
}

function u16(...values) {
  return values.flatMap((value) => [value & 0xff, (value >>> 8) & 0xff]);
}

function u32(...values) {
  return values.flatMap((value) => u16(value, value >>> 16));
}
