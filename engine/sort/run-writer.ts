/**
 * A run is sorted records in frames. A frame is its length, the CRC32 of all the run's records so
 * far, and whole records: so a reader checks each frame before it uses it, and notices a lost one.
 */
import { closeSync, openSync, writeFileSync } from "node:fs";
import { crc32 } from "../../platform/checksums.js";
import { ByteWriter } from "../bytes/byte-writer.js";
import type { RunExtent } from "../tasks/contract.js";
import type { RecordCursor } from "./record-cursor.js";

export const FRAME_HEADER_BYTES = 8;
export const FRAME_BYTES = 128 * 1024;
/** Stands where the checksum before the first frame would, so that another version's run fails. */
export const RUN_FORMAT_VERSION = 1;
const WRITE_BYTES = 2 ** 20;

/** Creates a local file that holds one run for each cursor. */
export function writeRuns(
  path: string,
  cursors: Iterable<RecordCursor>,
  onFrame: () => void,
): RunExtent[] {
  const file = openSync(path, "w", 0o600);
  try {
    const writer = new RunWriter(file, onFrame);
    const extents = Array.from(cursors, (cursor) => writer.writeRun(cursor));
    writer.flush();
    return extents;
  } finally {
    closeSync(file);
  }
}

class RunWriter {
  private readonly out = new ByteWriter(WRITE_BYTES + 2 * FRAME_BYTES);
  private flushedBytes = 0;

  constructor(
    private readonly file: number,
    private readonly onFrame: () => void,
  ) {}

  writeRun(cursor: RecordCursor): RunExtent {
    const { out } = this;
    const run = {
      offset: this.flushedBytes + out.length,
      length: 0,
      records: 0,
      checksum: RUN_FORMAT_VERSION,
    };
    while (cursor.next()) {
      const header = out.length;
      out.reserve(FRAME_HEADER_BYTES);
      out.length += FRAME_HEADER_BYTES;
      run.records += this.fillFrame(cursor);
      const records = out.bytes.subarray(header + FRAME_HEADER_BYTES, out.length);
      run.checksum = crc32(records, run.checksum);
      run.length += out.length - header;
      out.view.setUint32(header, records.length);
      out.view.setUint32(header + 4, run.checksum);
      if (out.length >= WRITE_BYTES) this.flush();
      this.onFrame();
    }
    return run;
  }

  flush(): void {
    writeFileSync(this.file, this.out.written());
    this.flushedBytes += this.out.length;
    this.out.length = 0;
  }

  /** Copies the current record and those after it, and says how many that was. */
  private fillFrame(cursor: RecordCursor): number {
    const { out } = this;
    const limit = out.length + FRAME_BYTES;
    let records = 0;
    do {
      out.copy(cursor.view, cursor.start, cursor.end);
      records++;
    } while (out.length < limit && cursor.next());
    return records;
  }
}
