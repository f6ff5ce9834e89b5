// Unpacks the recording that the page embeds.

/**
 * The lines of a recording. It has two parts, each of them gzipped text in base64: the steps, and what came after them.
 * @param {string} payload
 */
async function decodeLines(payload) {
  /** @type {string[]} */
  const lines = [];
  const parts = payload.split('\n');
  if (parts.length !== 2) throw new Error('it does not have two parts');
  for (const part of parts.filter((each) => each !== '')) await decodePart(part, lines);
  return lines;
}

/**
 * @param {string} base64
 * @param {string[]} lines
 */
async function decodePart(base64, lines) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip')).getReader();
  const decoder = new TextDecoder();
  let unfinished = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const pieces = decoder.decode(chunk.value, { stream: true }).split('\n');
    pieces[0] = unfinished + pieces[0];
    unfinished = pieces.pop() ?? '';
    for (const piece of pieces) lines.push(piece);
  }
}
