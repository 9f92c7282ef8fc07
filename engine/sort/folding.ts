import { ByteWriter } from "../bytes/byte-writer.js";
import { sharedLength } from "../bytes/ranges.js";
import { decodeValue, encodeValue } from "../records/value-codec.js";
import { MAX_HEADER_BYTES, RecordCursor, writeHeader } from "./record-cursor.js";

export type Combine = (a: unknown, b: unknown) => unknown;

/** A job's `combine`, and how many records it has taken in and given out. */
export class Combiner {
  inputs = 0;
  outputs = 0;

  constructor(readonly combine: Combine) {}
}

/** Gives each key once, with its values folded. */
export class FoldingCursor extends RecordCursor {
  private hasMore: boolean | undefined = undefined;
  private current = new ByteWriter();
  private previous = new ByteWriter();

  constructor(
    private readonly source: RecordCursor,
    private readonly combiner: Combiner,
    private readonly encode: (value: unknown, out: ByteWriter) => void = encodeValue,
  ) {
    super();
  }

  next(): boolean {
    const { source } = this;
    if (!(this.hasMore ??= source.next())) return false;
    const out = this.previous;
    this.previous = this.current;
    this.current = out;
    out.length = this.keyStart = MAX_HEADER_BYTES;
    out.copy(source.view, source.keyStart, source.keyEnd);
    this.keyEnd = out.length;
    this.encode(this.foldValues(out), out);
    this.bytes = out.bytes;
    this.view = out.view;
    this.end = out.length;
    this.placeHeader();
    return true;
  }

  private foldValues(key: ByteWriter): unknown {
    const { source, combiner } = this;
    const { combine } = combiner;
    const keyLength = this.keyEnd - this.keyStart;
    let total = decodeValue(source.bytes, source.view, source.keyEnd, source.end);
    combiner.inputs++;
    combiner.outputs++;
    while ((this.hasMore = source.next())) {
      if (source.keyEnd - source.keyStart !== keyLength) break;
      if (
        sharedLength(key.view, this.keyStart, source.view, source.keyStart, keyLength) < keyLength
      )
        break;
      total = combine(total, decodeValue(source.bytes, source.view, source.keyEnd, source.end));
      combiner.inputs++;
    }
    return total;
  }

  /** Its size is known only now: write it once to learn that, and again to end at the key. */
  private placeHeader(): void {
    const keyLength = this.keyEnd - this.keyStart;
    const valueLength = this.end - this.keyEnd;
    this.start = MAX_HEADER_BYTES - writeHeader(this.view, 0, keyLength, valueLength);
    writeHeader(this.view, this.start, keyLength, valueLength);
  }
}
