// Gives pm2 one order a line over its own API, so that no command's start-up is timed.
const readline = require("node:readline");
const pm2 = require("pm2");

pm2.connect(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [verb, subject] = JSON.parse(line);
    pm2[verb](subject, (error) => console.log(error ? JSON.stringify(error) : "ok"));
  }
  pm2.disconnect();
});
