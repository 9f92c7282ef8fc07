/**
 * A stable most-significant-digit radix sort of records that stay where they are. It moves entries
 * of three words: seven bytes of the key, a byte that says how many of them there are (8 for "more
 * follow"), and the record's place. Entries that tie load the next bytes in which their keys differ.
 */
import { compareRanges, sharedLength } from "../bytes/ranges.js";
import { keyLengthOf, keyStartOf } from "./record-cursor.js";

export const ENTRY_WORDS = 3;
const PREFIX_BYTES = 7;
const MORE_FOLLOW = 8;
const MAX_INSERTION_WORDS = 20 * ENTRY_WORDS;
const MAX_DIGIT_BITS = 13;

/** Positions are indexes into `words`, which holds the entries and as much room again. */
export class RadixSort {
  private readonly counts = new Int32Array(2 ** MAX_DIGIT_BITS);
  /** Ranges still to sort: from, to and the depth of their prefixes. */
  private readonly pending: number[] = [];

  /** `records` must have eight readable bytes after its last key. */
  constructor(
    private readonly records: DataView,
    private readonly words: Int32Array,
    private readonly spareDistance: number,
  ) {}

  /** Fills the entry at `at` for a record, with its key's bytes from `depth` on. */
  load(at: number, record: number, depth: number): void {
    const { records, words } = this;
    const start = keyStartOf(records, record) + depth;
    const left = keyLengthOf(records, record) - depth;
    const high = records.getInt32(start);
    const low = records.getInt32(start + 4);
    words[at] = left >= 4 ? high : high & ~(-1 >>> (left << 3));
    if (left > PREFIX_BYTES) words[at + 1] = (low & ~0xff) | MORE_FOLLOW;
    else words[at + 1] = left <= 4 ? left : (low & ~(-1 >>> ((left - 4) << 3))) | left;
    words[at + 2] = record;
  }

  /** The entries must be loaded at depth 0. */
  sort(from: number, to: number): void {
    const { pending } = this;
    this.enqueue(from, to, 0);
    while (pending.length > 0) {
      const depth = pending.pop()!;
      const end = pending.pop()!;
      this.refine(pending.pop()!, end, depth);
    }
  }

  private enqueue(from: number, to: number, depth: number): void {
    if (to - from > MAX_INSERTION_WORDS) this.pending.push(from, to, depth);
    else if (to - from > ENTRY_WORDS) this.insertionSort(from, to, depth);
  }

  private refine(from: number, to: number, depth: number): void {
    const highBits = this.differingBits(from, to);
    const differing = highBits || this.differingBits(from + 1, to);
    if (differing !== 0) this.distribute(from, to, depth, highBits === 0 ? 1 : 0, differing);
    else if ((this.words[from + 1] & 0xff) === MORE_FOLLOW)
      this.deepen(from, to, depth + PREFIX_BYTES);
  }

  /** Of the word at `first`, and the same word of each later entry. */
  private differingBits(first: number, to: number): number {
    const { words } = this;
    const word = words[first];
    let bits = 0;
    for (let at = first; at < to; at += ENTRY_WORDS) bits |= words[at] ^ word;
    return bits;
  }

  /**
   * One counting pass, on a digit that starts at the first bit in which the entries differ. Each
   * loop has a function of its own: V8 compiles a long first loop before what follows it has ever
   * run, and then falls out of that code on every call.
   */
  private distribute(
    from: number,
    to: number,
    depth: number,
    word: number,
    differing: number,
  ): void {
    const significant = 32 - Math.clz32(differing);
    const bits = Math.min(MAX_DIGIT_BITS, 31 - Math.clz32(to - from), significant);
    const shift = significant - bits;
    const mask = (1 << bits) - 1;
    this.counts.fill(0, 0, mask + 1);
    this.countDigits(from + word, to, shift, mask);
    this.placeBuckets(from + this.spareDistance, mask);
    this.scatter(from, to, word, shift, mask);
    this.words.copyWithin(from, from + this.spareDistance, to + this.spareDistance);
    this.enqueueBuckets(from, depth, mask);
  }

  private countDigits(first: number, to: number, shift: number, mask: number): void {
    const { words, counts } = this;
    for (let at = first; at < to; at += ENTRY_WORDS)
      counts[(words[at] >> shift) & mask] += ENTRY_WORDS;
  }

  /** Turns each count into the place where its bucket starts. */
  private placeBuckets(first: number, mask: number): void {
    const { counts } = this;
    for (let digit = 0, next = first; digit <= mask; digit++) {
      const size = counts[digit];
      counts[digit] = next;
      next += size;
    }
  }

  /** Leaves each count at its bucket's end. */
  private scatter(from: number, to: number, word: number, shift: number, mask: number): void {
    const { words, counts } = this;
    for (let at = from; at < to; at += ENTRY_WORDS) {
      const digit = (words[at + word] >> shift) & mask;
      const target = counts[digit];
      counts[digit] = target + ENTRY_WORDS;
      words[target] = words[at];
      words[target + 1] = words[at + 1];
      words[target + 2] = words[at + 2];
    }
  }

  private enqueueBuckets(from: number, depth: number, mask: number): void {
    const { counts, spareDistance } = this;
    for (let digit = 0, start = from; digit <= mask; digit++) {
      const end = counts[digit] - spareDistance;
      this.enqueue(start, end, depth);
      start = end;
    }
  }

  /** Skips all that the keys share past `depth`, so that a long common prefix costs one pass. */
  private deepen(from: number, to: number, depth: number): void {
    const deeper = depth + this.sharedBytes(from, to, depth);
    this.pending.push(from, to, deeper);
    for (let at = from; at < to; at += ENTRY_WORDS) this.load(at, this.words[at + 2], deeper);
  }

  private sharedBytes(from: number, to: number, depth: number): number {
    const { records, words } = this;
    const first = keyStartOf(records, words[from + 2]) + depth;
    let shared = keyLengthOf(records, words[from + 2]) - depth;
    for (let at = from + ENTRY_WORDS; at < to && shared > 0; at += ENTRY_WORDS) {
      const record = words[at + 2];
      const limit = Math.min(shared, keyLengthOf(records, record) - depth);
      shared = sharedLength(records, first, records, keyStartOf(records, record) + depth, limit);
    }
    return shared;
  }

  private insertionSort(from: number, to: number, depth: number): void {
    const { words } = this;
    for (let next = from + ENTRY_WORDS; next < to; next += ENTRY_WORDS) {
      const high = words[next];
      const low = words[next + 1];
      const record = words[next + 2];
      let at = next;
      for (
        ;
        at > from && this.comesAfter(at - ENTRY_WORDS, high, low, record, depth);
        at -= ENTRY_WORDS
      ) {
        words[at] = words[at - 3];
        words[at + 1] = words[at - 2];
        words[at + 2] = words[at - 1];
      }
      words[at] = high;
      words[at + 1] = low;
      words[at + 2] = record;
    }
  }

  private comesAfter(
    at: number,
    high: number,
    low: number,
    record: number,
    depth: number,
  ): boolean {
    const { words } = this;
    if (words[at] !== high) return words[at] >>> 0 > high >>> 0;
    if (words[at + 1] !== low) return words[at + 1] >>> 0 > low >>> 0;
    return (
      (low & 0xff) === MORE_FOLLOW &&
      this.compareKeys(words[at + 2], record, depth + PREFIX_BYTES) > 0
    );
  }

  private compareKeys(a: number, b: number, depth: number): number {
    const { records } = this;
    const aStart = keyStartOf(records, a);
    const bStart = keyStartOf(records, b);
    const aEnd = aStart + keyLengthOf(records, a);
    const bEnd = bStart + keyLengthOf(records, b);
    return compareRanges(records, aStart + depth, aEnd, records, bStart + depth, bEnd);
  }
}
