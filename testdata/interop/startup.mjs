// Prints the median time, in milliseconds, from starting a server to its first answer.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";

const [command, ...args] = process.argv.slice(2);
const times = [];
for (let run = 0; run < 15; run++) {
  const start = performance.now();
  const server = spawn(command, args, { stdio: ["ignore", "pipe", "ignore"] });
  try {
    let printed = "";
    let origin;
    for await (const chunk of server.stdout.iterator({ destroyOnReturn: false })) {
      if ((origin = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec((printed += chunk))?.[1])) break;
    }
    const [response] = await once(request(`${origin}/v1/models`, { agent: false }).end(), "response");
    if (response.resume().statusCode !== 200) throw new Error(`status ${response.statusCode}`);
    times.push(performance.now() - start);
  } finally {
    server.kill();
  }
  await once(server, "exit");
}
console.log(times.sort((a, b) => a - b)[times.length >> 1].toFixed(1));
