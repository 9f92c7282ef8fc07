import { defineJob } from "troupe";

/** Sends every line to one key, and counts the lines and their characters. */
export default defineJob<string, string>({
  map: (line, emit) => emit("all", line),
  reduce(_, lines, emit) {
    let [count, characters] = [0, 0];
    for (const line of lines) {
      count++;
      characters += line.length;
    }
    emit(count, characters);
  },
});
