import type { BuiltinSettings } from '../../../../domain/run/spec.ts';
import type { Project } from '../../plan/project.ts';
import { readTemplate } from '../templates.ts';

export function builtinOf(project: Pick<Project, 'dir' | 'settings'>): BuiltinSettings {
  const { defaults, agent, compaction, search } = project.settings;
  return {
    maxTurns: defaults.max_turns,
    compaction: {
      enabled: compaction.enabled,
      percent: compaction.threshold_pct,
      atTokens: compaction.compact_at_tokens ?? null,
      keep: compaction.keep_recent_turns,
    },
    build: agent.build || null,
    blocked: agent.blocked_commands,
    search: {
      braveKey: search.brave_api_key_env,
      braveUrl: search.brave_url,
      serpKey: search.serp_api_key_env,
      serpUrl: search.serp_url,
    },
    templates: { agent: readTemplate(project, 'agent'), compact: readTemplate(project, 'compact') },
  };
}
