// The choice of the tables that start.wasm does without.
import assert from "node:assert/strict";
import { test } from "node:test";
import { deferTables } from "../defer-tables.mjs";

const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
// (import "e" "m" (memory 1))
const IMPORT_SECTION = [2, 8, 1, 1, 0x65, 1, 0x6d, 2, 0, 1];
const TABLE_BYTES = 2048;
const TABLE_COUNT = 4;

/** @param {number} index */
function getTableAddress(index) {
  return (index + 1) * TABLE_BYTES;
}

// The tables are adjacent, and the first holds an address in the third.
const DATA = Buffer.alloc(TABLE_COUNT * TABLE_BYTES, 0xff);
DATA.writeBigUInt64LE(BigInt(getTableAddress(2) + 8), 16);
// One segment of 8,192 bytes at address 2,048.
const DATA_SECTION = [11, 0x88, 0x40, 1, 0, 0x41, 0x80, 0x10, 0x0b, 0x80, 0x40, ...DATA];
const MAP = Array.from(
  { length: TABLE_COUNT },
  (_, index) => `  ${getTableAddress(index).toString(16)}  0  800  a.a(t.o):(.rodata.t${index})`,
).join("\n");

/** @type {[string, number[]][]} */
const CASES = [
  ["", []],
  [`(i64.const ${getTableAddress(1) + 8})`, [1]],
  [`(i64.load offset=${getTableAddress(0) + 8})`, [0, 2]],
  [`(i32.const ${getTableAddress(3) - 8})`, [2, 3]],
];

for (const [text, expectedIndices] of CASES)
  test(`the code "${text}" keeps the tables [${expectedIndices}]`, () => {
    const deferred = Buffer.from([...HEADER, ...IMPORT_SECTION]);
    const start = Buffer.from([...deferred, ...DATA_SECTION]);
    const modules = deferTables({ start, deferred }, text, MAP);
    const memory = new WebAssembly.Memory({ initial: 1 });
    const data = Buffer.from(memory.buffer, getTableAddress(0), DATA.length);
    new WebAssembly.Instance(new WebAssembly.Module(modules.start), { e: { m: memory } });
    const indices = [...Array(TABLE_COUNT).keys()].filter((index) => data[index * TABLE_BYTES]);
    assert.deepEqual(indices, expectedIndices);
    new WebAssembly.Instance(new WebAssembly.Module(modules.deferred), { e: { m: memory } });
    assert.deepEqual(data, DATA);
  });
