// Unpacks the recording that the page embeds.

/**
 * The whole lines in `base64`, which is gzipped text. A recording that was cut short yields what it has.
 * @param {string} base64
 * @returns {Promise<string[]>}
 */
async function decodeLines(base64) {
  /** @type {string[]} */
  const lines = [];
  try {
    const text = base64.trim();
    const binary = atob(text.slice(0, text.length - (text.length % 4)));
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
  } catch (error) {
    if (lines.length === 0) throw error;
  }
  return lines;
}
