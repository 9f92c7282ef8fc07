import { defineJob } from "troupe";

/** Holds its slot for a minute a line, and uses no CPU. */
export default defineJob({
  map: () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000),
});
