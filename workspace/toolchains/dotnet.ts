import { join } from 'node:path';
import type { Toolchain } from './toolchain.ts';

export const dotnet: Toolchain = {
  manifests: [],
  sandbox: ({ xdgData }) => ({
    stores: { dotnet: ['.nuget/packages', join(xdgData, 'NuGet')] },
    stateFolders: {
      dotnet: {
        path: '.dotnet',
        state: /Sentinel$|^(?:corefx|sdk-advertising|Telemetry\w*)$|\.dat$/,
        loaded: ['tools/'],
      },
    },
  }),
  guard: { tests: [/(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.(?:cs|fs)/], testFolders: [/[^/]+\.\w*Tests?/] },
};
