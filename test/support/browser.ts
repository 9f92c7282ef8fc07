import { chromium } from "playwright-core";
import which from "which";

export async function launchBrowser() {
  return chromium.launch({
    executablePath: await which("chromium"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}
