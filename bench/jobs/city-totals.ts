import { defineJob } from "troupe";

/** Takes rows of CSV or of JSON Lines, whichever the settings name. */
export default defineJob<string, number, { city: string; amount: string | number }>({
  map: (sale, emit) => emit(sale.city, Number(sale.amount)),
  combine: (a, b) => a + b,
});
