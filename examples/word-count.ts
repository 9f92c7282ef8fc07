// runtime run examples/word-count.ts INPUT OUTPUT
import { defineJob } from "troupe";

export default defineJob({
  map(line, emit) {
    for (const word of line.split(/\s+/)) if (word) emit(word, 1);
  },
  combine: (a: number, b: number) => a + b, // Optional; may run any number of times. Alone, it is the reduce too.
  reduce(word, counts, emit) {
    // Optional. With neither, the job is map-only.
    let total = 0;
    for (const count of counts) total += count;
    emit(word, total);
  },
});
