import { defineJob } from "troupe";

type Pair = string | [key: string, value: string] | { key: string; value: string };

/** Copies pairs from one format to another. A line's key ends at its first tab. */
export default defineJob<string, string, Pair>({
  map(pair, emit) {
    if (Array.isArray(pair)) return emit(pair[0], pair[1]);
    if (typeof pair === "object") return emit(pair.key, pair.value);
    const tab = pair.indexOf("\t");
    emit(pair.slice(0, tab), pair.slice(tab + 1));
  },
});
