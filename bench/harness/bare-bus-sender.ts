import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connectToNats, type NatsAddress } from "../../protocols/transport/nats.js";

const [[address, subject]] = (await once(process, "message")) as [[NatsAddress, string]];
const connection = await connectToNats(address);
const megabyte = randomBytes(1_000_000);
connection.subscribe(subject, { callback: (_, message) => void message.respond(megabyte) });
await connection.flush();
process.send?.("ready");
process.on("disconnect", () => process.exit());
