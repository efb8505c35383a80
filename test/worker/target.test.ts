import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { externalTarget } from '../../worker/engine/target.ts';
import { scratchFolder } from '../support/scratch.ts';

beforeEach(() => {
  const profiles = '[profile.default]\naddress = "127.0.0.1:1"\napi_key = "for-other-work"\n';
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) vi.stubEnv(name, undefined);
  vi.stubEnv('TEMPORAL_CONFIG_FILE', `${scratchFolder({ 'temporal.toml': profiles })}/temporal.toml`);
});
afterEach(() => vi.unstubAllEnvs());

test('the default profile is used only when TEMPORAL_PROFILE names it', () => {
  expect(externalTarget()).toBeUndefined();
  vi.stubEnv('TEMPORAL_PROFILE', 'default');
  expect(externalTarget().connection).toMatchObject({ address: '127.0.0.1:1', apiKey: 'for-other-work' });
});

test("the default profile's key is not sent to the server of TEMPORAL_ADDRESS", () => {
  vi.stubEnv('TEMPORAL_ADDRESS', '127.0.0.1:2');
  const { address, apiKey } = externalTarget().connection;
  expect([address, apiKey]).toEqual(['127.0.0.1:2', undefined]);
});
