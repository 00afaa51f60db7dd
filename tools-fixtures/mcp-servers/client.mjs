// The TypeScript SDK as a client of the URL and key in its arguments. It prints what it could list.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, key, name] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
const requestInit = { headers: { Authorization: `Bearer ${key}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
const { tools } = await client.listTools();
const { resources } = await client.listResources();
const result = await client.callTool({ name, arguments: {} });
console.log(JSON.stringify({ tools, resources, result }));
await client.close();
