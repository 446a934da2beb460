// Moves the large tables that no function of start.wasm reads, such as Arb's, to deferred.wasm.
import assert from "node:assert/strict";

/** A smaller table is not worth a segment of its own. */
const MIN_TABLE_BYTES = 256;
/** A compiler may fold a constant index into an address, which can then lie outside its table. */
const ADDRESS_MARGIN_BYTES = 1024;
const POINTER_BYTES = 8;
const HEADER_BYTES = 8;
const DATA_SECTION = 11;
const DATA_COUNT_SECTION = 12;
const I32_CONST = 0x41;
const END = 0x0b;

/** @typedef {{start: number, end: number}} AddressRange */
/** @typedef {{address: number, bytes: Buffer}} Segment */

class Reader {
  offset = 0;

  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  /** @param {number} count */
  readBytes(count) {
    this.offset += count;
    return this.bytes.subarray(this.offset - count, this.offset);
  }

  /** Reads a LEB128 integer that is not negative. */
  readInteger() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes.readUInt8(this.offset++);
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
  }
}

/**
 * Returns `value`, which is not negative, as LEB128 that is valid both signed and unsigned.
 * @param {number} value
 * @returns {number[]}
 */
function encodeInteger(value) {
  return value < 64 ? [value] : [128 + (value % 128), ...encodeInteger(value >> 7)];
}

/**
 * Returns the data segments of `module`, and the module without them.
 * @param {Buffer} module
 */
function extractSegments(module) {
  const reader = new Reader(module);
  const parts = [reader.readBytes(HEADER_BYTES)];
  /** @type {Segment[]} */
  const segments = [];
  while (reader.offset < module.length) {
    const start = reader.offset;
    const id = reader.readInteger();
    const body = new Reader(reader.readBytes(reader.readInteger()));
    if (id !== DATA_SECTION && id !== DATA_COUNT_SECTION)
      parts.push(module.subarray(start, reader.offset));
    for (let count = id === DATA_SECTION ? body.readInteger() : 0; count > 0; count--) {
      assert.deepEqual([...body.readBytes(2)], [0, I32_CONST], "a data segment is not active");
      const address = body.readInteger();
      body.readBytes(1);
      segments.push({ address, bytes: body.readBytes(body.readInteger()) });
    }
  }
  return { segments, code: Buffer.concat(parts) };
}

/**
 * @param {Buffer} code A module without data.
 * @param {Segment[]} segments
 */
function appendSegments(code, segments) {
  const body = Buffer.concat([
    Buffer.from(encodeInteger(segments.length)),
    ...segments.flatMap(({ address, bytes }) => [
      Buffer.from([0, I32_CONST, ...encodeInteger(address), END, ...encodeInteger(bytes.length)]),
      bytes,
    ]),
  ]);
  return Buffer.concat([code, Buffer.from([DATA_SECTION, ...encodeInteger(body.length)]), body]);
}

/**
 * Returns the initial memory, as words of the size of a pointer.
 * @param {Segment[]} segments
 */
function createMemoryImage(segments) {
  const size = Math.max(...segments.map(({ address, bytes }) => address + bytes.length));
  const words = new BigUint64Array(Math.ceil(size / POINTER_BYTES));
  for (const { address, bytes } of segments) new Uint8Array(words.buffer).set(bytes, address);
  return Array.from(words, Number);
}

/**
 * Returns the range of each data symbol in the linker's `map`, in order of address. Those of the C
 * library are left out: they point to no others, and its bit sets resemble addresses.
 * @param {string} map
 * @returns {AddressRange[]}
 */
function listSymbols(map) {
  return [...map.matchAll(/^ *(\w+) +\w+ +(\w+) +(?!.*\/libc\.a\()\S.*:\(\.(?:ro)?data/gm)].map(
    (match) => {
      const [start = 0, size = 0] = match.slice(1).map((digits) => Number(`0x${digits}`));
      return { start, end: start + size };
    },
  );
}

/**
 * Returns the `symbols` that the module `text` cannot reach. As in a conservative garbage
 * collector, every constant in the code, and every word of a reached symbol, counts as an address.
 * @param {AddressRange[]} symbols
 * @param {string} text
 * @param {number[]} memory
 */
function findUnreachableSymbols(symbols, text, memory) {
  const constants = text.replace(/^ \(data .*\n/gm, "").matchAll(/(?:\.const |offset=)(\d+)/g);
  const addresses = new Set([...constants].map(([, digits]) => Number(digits)));
  const unreached = new Set(symbols);
  for (const address of addresses)
    for (const symbol of unreached) {
      if (address < symbol.start - ADDRESS_MARGIN_BYTES) break;
      if (address > symbol.end) continue;
      unreached.delete(symbol);
      for (const word of memory.slice(symbol.start / POINTER_BYTES, symbol.end / POINTER_BYTES))
        addresses.add(word);
    }
  return [...unreached];
}

/**
 * Returns the parts of `segments` that lie in `ranges`.
 * @param {Segment[]} segments
 * @param {AddressRange[]} ranges
 */
function clipSegments(segments, ranges) {
  return ranges.flatMap(({ start, end }) =>
    segments
      .filter(({ address, bytes }) => address < end && address + bytes.length > start)
      .map(({ address, bytes }) => ({
        address: Math.max(address, start),
        bytes: bytes.subarray(Math.max(0, start - address), end - address),
      })),
  );
}

/**
 * Returns both modules after the move. A table is written when the code that reads it is added.
 * @param {{start: Buffer, deferred: Buffer}} modules
 * @param {string} startText `modules.start` in the text format.
 * @param {string} map The linker's map.
 */
export function deferTables(modules, startText, map) {
  const { segments, code } = extractSegments(modules.start);
  const memory = createMemoryImage(segments);
  const tables = findUnreachableSymbols(listSymbols(map), startText, memory).filter(
    ({ start, end }) => end - start >= MIN_TABLE_BYTES,
  );
  const gaps = [{ end: 0 }, ...tables].map(({ end }, index) => ({
    start: end,
    end: tables[index]?.start ?? Infinity,
  }));
  return {
    start: appendSegments(code, clipSegments(segments, gaps)),
    deferred: appendSegments(modules.deferred, clipSegments(segments, tables)),
  };
}
