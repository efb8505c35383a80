import type { ProviderName } from '../../domain/agent.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { command } from './command.ts';
import type { Provider } from './provider.ts';

export const PROVIDERS: Record<ProviderName, Provider> = { claude, codex, command };
