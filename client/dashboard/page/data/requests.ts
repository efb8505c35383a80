import { useEffect, useState } from 'preact/hooks';

/** A request that the server refused, or that did not reach the server. */
export class RequestError extends Error {
  constructor(
    message: string,
    readonly next: string,
  ) {
    super(message);
  }
}

interface ServerReply {
  ok: boolean;
  body: unknown;
}

declare const acquireVsCodeApi: undefined | (() => { postMessage(message: unknown): void });

/** In an editor's panel, requests go through the extension, because the server may be on another machine. */
function throughEditor(editor: {
  postMessage(message: unknown): void;
}): (path: string, body?: unknown) => Promise<ServerReply> {
  const waiting = new Map<string, (reply: ServerReply) => void>();
  addEventListener('message', ({ data }) => {
    waiting.get(data.id)?.(data);
    waiting.delete(data.id);
  });
  return (path, body) =>
    new Promise((resolve) => {
      // Use a random id, because a reply meant for the previously loaded page may still arrive.
      const id = crypto.randomUUID();
      waiting.set(id, resolve);
      editor.postMessage({ id, path, body });
    });
}

async function direct(path: string, body?: unknown, signal?: AbortSignal): Promise<ServerReply> {
  const token = new URLSearchParams(location.search).get('token');
  try {
    const response = await fetch(`${path}&token=${token}`, {
      signal,
      ...(body !== undefined && { method: 'POST', body: JSON.stringify(body) }),
    });
    return { ok: response.ok, body: await response.json() };
  } catch {
    return {
      ok: false,
      body: {
        message: 'ralph is not responding.',
        next: 'Any run continues. Start `ralph ui` again, and open its new address.',
      },
    };
  }
}

const send: typeof direct =
  typeof acquireVsCodeApi === 'function' ? throughEditor(acquireVsCodeApi()) : direct;

export async function call<Result>(
  name: string,
  query: Record<string, string | number | undefined>,
  { body, signal }: { body?: unknown; signal?: AbortSignal } = {},
): Promise<Result> {
  const given = Object.entries(query).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  const reply = await send(`api/${name}?${new URLSearchParams(given)}`, body, signal);
  if (reply.ok) return reply.body as Result;
  const { message, next } = reply.body as RequestError;
  throw new RequestError(message, next);
}

/**
 * Fetches a result, and fetches it again when `version` changes. Keeps the previous result of the same
 * request until the new one arrives.
 */
export function useRequest<Result>(
  name: string,
  query: Parameters<typeof call>[1],
  version: unknown = 0,
): { value?: Result; error?: RequestError } {
  const key = JSON.stringify([name, query]);
  const [answer, setAnswer] = useState<{ key: string; value?: Result; error?: RequestError }>({ key });
  useEffect(() => {
    let wanted = true;
    const [asked, about] = JSON.parse(key);
    call<Result>(asked, about).then(
      (value) => wanted && setAnswer({ key, value }),
      (error) => wanted && setAnswer({ key, error }),
    );
    return () => {
      wanted = false;
    };
  }, [key, version]);
  return answer.key === key ? answer : {};
}
