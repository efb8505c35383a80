import type { ProviderName } from '../../../domain/agent/provider.ts';
import { acp } from './acp/index.ts';
import { BUILTIN } from './builtin.ts';
import { claude } from './claude/index.ts';
import { codex } from './codex.ts';
import { command, ide } from './command.ts';
import { copilot, copilotFoundry } from './copilot.ts';
import { gemini } from './gemini.ts';
import { opencode } from './opencode/index.ts';
import type { Provider } from './provider.ts';

export const PROVIDERS: Record<ProviderName, Provider> = {
  claude,
  codex,
  gemini,
  opencode,
  copilot,
  acp,
  command,
  ide,
  'copilot-foundry': copilotFoundry,
  ...BUILTIN,
};
