import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { execa } from 'execa';
import { fetchWithProxy } from '../../workspace/network/fetch.ts';

export interface Release {
  version: string;
  /** The version of the server that the CLI contains. */
  server: string;
  baseUrl: string;
  /** The checksum of each archive, by `<os>_<arch>`. */
  sha256: Record<string, string>;
}

export const RELEASE: Release = {
  version: '1.7.0',
  server: '1.31.0',
  baseUrl: 'https://github.com/temporalio/cli/releases/download',
  sha256: {
    linux_amd64: '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
    linux_arm64: 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
    darwin_amd64: 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
    darwin_arm64: '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
  },
};

export const PLATFORM = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
const DOWNLOAD_TIMEOUT_MS = 15 * 60_000;

/** Downloads the release into `folder`, verifies its checksum, and returns the program's path. */
export async function downloadRelease(
  release: Release,
  folder: string,
  say: (line: string) => void,
): Promise<string> {
  const expected = release.sha256[PLATFORM];
  if (!expected) throw new Error(`there is no build for ${PLATFORM}`);
  const url = `${release.baseUrl}/v${release.version}/temporal_cli_${release.version}_${PLATFORM}.tar.gz`;
  say(`Downloading ${url}`);
  const response = await fetchWithProxy(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) }).catch(
    (error) => {
      // The error itself says only "fetch failed".
      throw error.cause ?? error;
    },
  );
  if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);

  const size = Number(response.headers.get('content-length'));
  const hash = createHash('sha256');
  const archive = join(folder, 'temporal.tar.gz');
  await pipeline(
    response.body,
    async function* (chunks: AsyncIterable<Uint8Array>) {
      let received = 0;
      const fifths = (): number => (size ? Math.floor((received * 5) / size) : 0);
      for await (const chunk of chunks) {
        const before = fifths();
        received += chunk.length;
        if (fifths() > before) say(`  ${fifths() * 20}%`);
        hash.update(chunk);
        yield chunk;
      }
    },
    createWriteStream(archive),
  );
  const actual = hash.digest('hex');
  if (actual !== expected) throw new Error(`its checksum is ${actual}, not ${expected}`);
  await execa('tar', ['-xf', archive, '-C', folder, 'temporal']);
  return join(folder, 'temporal');
}
