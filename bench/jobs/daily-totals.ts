import { defineJob } from "troupe";

export default defineJob<[city: string, day: number], number>({
  map(line, emit) {
    const [, , city, day, amount] = line.split("\t");
    emit([city, Number(day)], Number(amount));
  },
  combine: (a, b) => a + b,
});
