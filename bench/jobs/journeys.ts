import { defineJob } from "troupe";

/** For each user, the cities where they bought, latest first. */
export default defineJob<string, { time: number; city: string }>({
  map(line, emit) {
    const [time, user, city] = line.split("\t");
    emit(user, { time: Number(time), city });
  },
  reduce(user, visits, emit) {
    const latestFirst = [...visits].sort((a, b) => b.time - a.time);
    emit(user, latestFirst.map(({ city }) => city).join());
  },
});
