// Gives pi recall's tools, and stores each session when it ends.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  // Registered at each start, so that the server knows which session is asking.
  pi.on("session_start", async (_event, context) => {
    pi.registerMcpServer("recall", {
      command: "recall",
      args: ["mcp"],
      env: { PI_SESSION_ID: context.sessionManager.getSessionId() },
      exposure: "direct",
    });
  });

  pi.on("session_shutdown", async () => {
    await pi.exec("recall", ["hook"]);
  });
}
