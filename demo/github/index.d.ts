// The part of the stand-in that `ralph demo` uses.
export function startGitHub(options: {
  repository: string;
  ci: Record<string, string>;
  env: NodeJS.ProcessEnv;
}): Promise<{
  env: Record<string, string>;
  ci: { checks: { conclusion: string | null; log?: string }[] };
  close(): Promise<void>;
}>;
