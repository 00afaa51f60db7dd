// Requests to the daemon, with the token that this browser got for its one-time code.

const TOKEN = "roost.token";

export const token = () => localStorage.getItem(TOKEN);
export const path = (parts, ...values) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function signIn(code) {
  const reply = await request("POST", "/v1/sign-in", { body: { code } });
  localStorage.setItem(TOKEN, reply.token);
}

export function forgetToken() {
  localStorage.removeItem(TOKEN);
}

export async function request(method, url, options) {
  return (await send(method, url, options)).json();
}

async function send(method, url, { body, signal, headers } = {}) {
  let response;
  try {
    response = await fetch(url, {
      method,
      signal,
      body: body && JSON.stringify(body),
      headers: { Authorization: `Bearer ${token() ?? ""}`, ...headers },
    });
  } catch (error) {
    throw signal?.aborted ? error : new ApiError("The daemon did not answer.", 0);
  }
  if (response.ok) return response;
  const { error, details } = await response.json().catch(() => ({}));
  const message = [error ?? response.statusText, details].filter(Boolean).join(": ");
  throw new ApiError(message, response.status);
}

// The events of a stream, with their ids. An EventSource could not send the token.
export async function* events(url, lastId, signal) {
  const headers = lastId ? { "Last-Event-ID": lastId } : {};
  const response = await send("GET", url, { signal, headers });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let id;
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) {
      if (line.startsWith("id: ")) id = line.slice(4);
      if (line.startsWith("data: ")) yield [JSON.parse(line.slice(6)), id];
    }
  }
}
