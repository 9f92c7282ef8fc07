/**
 * A record is a header, its key and its value, alike in the sort buffer and in runs. The header
 * is the two lengths in a byte each, or `LONG` and then the two in four bytes each.
 */
const LONG = 0xff;
export const MAX_HEADER_BYTES = 9;

/** Says where the key goes. */
export function writeHeader(
  view: DataView,
  at: number,
  keyLength: number,
  valueLength: number,
): number {
  if (keyLength < LONG && valueLength <= 0xff) {
    view.setUint16(at, (keyLength << 8) | valueLength);
    return at + 2;
  }
  view.setUint8(at, LONG);
  view.setInt32(at + 1, keyLength);
  view.setInt32(at + 5, valueLength);
  return at + MAX_HEADER_BYTES;
}

export function keyStartOf(view: DataView, record: number): number {
  return record + (view.getUint8(record) === LONG ? MAX_HEADER_BYTES : 2);
}

export function keyLengthOf(view: DataView, record: number): number {
  const first = view.getUint8(record);
  return first === LONG ? view.getInt32(record + 1) : first;
}

export function valueLengthOf(view: DataView, record: number): number {
  return view.getUint8(record) === LONG ? view.getInt32(record + 5) : view.getUint8(record + 1);
}

const NO_BYTES = Buffer.alloc(0);
const NO_VIEW = new DataView(new ArrayBuffer(0));

/** Walks records in key order. A record stays readable while the cursor is on the one after it. */
export abstract class RecordCursor {
  bytes: Buffer = NO_BYTES;
  view: DataView = NO_VIEW;
  start = 0;
  keyStart = 0;
  /** Also where the value starts. */
  keyEnd = 0;
  end = 0;

  abstract next(): boolean;
}
