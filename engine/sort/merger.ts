import { compareRanges, leadingWord } from "../bytes/ranges.js";
import { RecordCursor } from "./record-cursor.js";

const SIGN = 0x80000000;
const LAST = 0x7fffffff;

/** Merges sorted cursors. Equal keys come in the order of their cursors. */
export function merge(cursors: RecordCursor[]): RecordCursor {
  return cursors.length === 1 ? cursors[0] : new LoserTree(cursors);
}

/** Most matches are decided by the first eight bytes of each key, which are kept as two words. */
class LoserTree extends RecordCursor {
  private readonly losers: Int32Array;
  /** With their top bits flipped, so that signed order is byte order. */
  private readonly highs: Int32Array;
  private readonly lows: Int32Array;
  private readonly ended: Uint8Array;
  private winner = -1;

  constructor(private readonly cursors: RecordCursor[]) {
    super();
    this.losers = new Int32Array(cursors.length);
    this.highs = new Int32Array(cursors.length);
    this.lows = new Int32Array(cursors.length);
    this.ended = new Uint8Array(cursors.length);
  }

  next(): boolean {
    if (this.cursors.length === 0) return false;
    const winner = (this.winner = this.winner < 0 ? this.build(1) : this.replay(this.winner));
    if (this.ended[winner] === 1) return false;
    const cursor = this.cursors[winner];
    if (this.view !== cursor.view) {
      this.bytes = cursor.bytes;
      this.view = cursor.view;
    }
    this.start = cursor.start;
    this.keyStart = cursor.keyStart;
    this.keyEnd = cursor.keyEnd;
    this.end = cursor.end;
    return true;
  }

  /** Plays every match below a node and gives its winner. The leaves follow the inner nodes. */
  private build(node: number): number {
    const leaf = node - this.cursors.length;
    if (leaf >= 0) {
      this.advance(leaf);
      return leaf;
    }
    const left = this.build(2 * node);
    const right = this.build(2 * node + 1);
    const leftWins = this.beats(left, right);
    this.losers[node] = leftWins ? right : left;
    return leftWins ? left : right;
  }

  private replay(leaf: number): number {
    const { losers, highs } = this;
    this.advance(leaf);
    let winner = leaf;
    for (let node = (leaf + losers.length) >> 1; node > 0; node >>= 1) {
      const rival = losers[node];
      const rivalWins =
        highs[rival] === highs[winner]
          ? +this.beats(rival, winner)
          : +(highs[rival] < highs[winner]);
      // Who wins is a coin toss, so swap by arithmetic: a branch would be mispredicted half the time.
      const swap = (rival ^ winner) & -rivalWins;
      losers[node] = rival ^ swap;
      winner ^= swap;
    }
    return winner;
  }

  private advance(leaf: number): void {
    const cursor = this.cursors[leaf];
    if (cursor.next()) {
      this.highs[leaf] = leadingWord(cursor.view, cursor.keyStart, cursor.keyEnd) ^ SIGN;
      this.lows[leaf] = leadingWord(cursor.view, cursor.keyStart + 4, cursor.keyEnd) ^ SIGN;
    } else {
      this.highs[leaf] = this.lows[leaf] = LAST;
      this.ended[leaf] = 1;
    }
  }

  private beats(a: number, b: number): boolean {
    const { highs, lows, ended } = this;
    if (highs[a] !== highs[b]) return highs[a] < highs[b];
    if (lows[a] !== lows[b]) return lows[a] < lows[b];
    if ((ended[a] | ended[b]) === 1) return ended[b] === 1;
    const x = this.cursors[a];
    const y = this.cursors[b];
    const order = compareRanges(x.view, x.keyStart, x.keyEnd, y.view, y.keyStart, y.keyEnd);
    return order === 0 ? a < b : order < 0;
  }
}
