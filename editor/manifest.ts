import { COMMANDS } from './commands/catalog.ts';
import { CONFIGURABLE, SETTINGS, type SettingName } from './settings/definitions.ts';

const commands = Object.entries(COMMANDS);

const VIEW_BUTTONS = { run: ['showOutput', 'openDashboard'], tasks: ['addTask', 'openPlan'] };

const VALUE_SCHEMAS: Partial<Record<SettingName, object>> = {
  provider: { enum: ['', ...Object.keys(SETTINGS.provider.choices ?? {})] },
  iterations: {
    type: ['string', 'integer'],
    minimum: 1,
    pattern: '^([1-9][0-9]*)?$',
    patternErrorMessage: 'Enter a whole number, 1 or more.',
  },
};

const CHAT = [
  { command: 'workbench.action.chat.newChat' },
  {
    command: 'workbench.action.chat.open',
    args: [{ query: '{prompt}', mode: '{mode}', modelSelector: { id: '{model}' } }],
  },
];

/** The extension's package.json, without its version. */
export const manifest = {
  name: 'ralph',
  displayName: 'ralph',
  description: 'See and steer ralph, which turns a plan into verified commits.',
  publisher: 'ralph',
  license: 'MIT',
  engines: { vscode: '^1.90.0' },
  extensionKind: ['workspace'],
  main: 'extension.cjs',
  files: ['extension.cjs', 'icon.svg', 'LICENSE', 'README.md'],
  activationEvents: ['workspaceContains:.ralph.toml', 'workspaceContains:.ralph'],
  capabilities: {
    virtualWorkspaces: false,
    untrustedWorkspaces: {
      supported: 'limited',
      description: 'Only the status is shown, and nothing is run.',
    },
  },
  contributes: {
    viewsContainers: { activitybar: [{ id: 'ralph', title: 'ralph', icon: 'icon.svg' }] },
    views: {
      // The editor ignores the sizes of views that have a `when`.
      ralph: [
        { id: 'ralph.run', name: 'Run', type: 'webview', initialSize: 14 },
        { id: 'ralph.tasks', name: 'Tasks', initialSize: 11 },
        { id: 'ralph.newTasks', name: 'New Tasks', type: 'webview', initialSize: 5 },
        { id: 'ralph.settings', name: 'Settings', initialSize: 12 },
        { id: 'ralph.pulls', name: 'Pull Requests', visibility: 'collapsed', initialSize: 1 },
      ],
    },
    viewsWelcome: [
      {
        view: 'ralph.tasks',
        when: '!ralph.restricted',
        contents: 'There are no tasks to show.',
      },
      {
        view: 'ralph.pulls',
        contents:
          'ralph can turn labelled issues into pull requests, and keep a pull request passing CI.\n[Start a Backlog](command:ralph.startBacklog)\n[Follow a Pull Request](command:ralph.follow)',
      },
      {
        view: 'ralph.tasks',
        when: 'ralph.restricted',
        contents: 'In a folder that is not trusted, ralph only shows the status of its last run.',
      },
    ],
    commands: commands.map(([name, { title, icon }]) => ({
      command: `ralph.${name}`,
      title,
      category: 'ralph',
      // The editor's own `isWorkspaceTrusted` is false for some seconds after a trusted window opens.
      enablement: '!ralph.restricted',
      ...(icon && { icon: `$(${icon})` }),
    })),
    menus: {
      'view/title': [
        ...Object.entries(VIEW_BUTTONS).flatMap(([view, names]) =>
          names.map((name, order) => ({
            command: `ralph.${name}`,
            when: `view == ralph.${view}`,
            group: `navigation@${order}`,
          })),
        ),
        ...['startBacklog', 'follow'].map((name) => ({
          command: `ralph.${name}`,
          when: 'view == ralph.pulls',
        })),
      ],
      // A row's context value lists the commands that apply to it.
      'view/item/context': commands.flatMap(([name, { task, icon }], order) => {
        if (!task && name !== 'unfollow' && name !== 'stopBacklog') return [];
        const item = { command: `ralph.${name}`, when: `view =~ /^ralph\\./ && viewItem =~ /\\b${name}\\b/` };
        const group = /^(?:open|show|diagnose)/.test(name) ? '1_read' : '2_act';
        return [{ ...item, group: `${group}@${order}` }, ...(icon ? [{ ...item, group: 'inline' }] : [])];
      }),
    },
    configuration: {
      title: 'ralph',
      // A repository's .vscode/settings.json cannot set a property whose scope is `machine`.
      properties: {
        'ralph.path': {
          type: 'string',
          scope: 'machine',
          description: 'The path of the ralph command. If empty, ralph is found on the PATH.',
        },
        ...Object.fromEntries(
          CONFIGURABLE.map((name) => [
            `ralph.${name}`,
            {
              type: 'string',
              scope: 'resource',
              default: '',
              description: SETTINGS[name].description,
              ...VALUE_SCHEMAS[name],
            },
          ]),
        ),
        'ralph.noReview': {
          type: 'boolean',
          scope: 'machine',
          default: false,
          description:
            'Passes --no-review when starting or resuming a run, or handing in a task. A task that its own check does not prove then lands as unproved.',
        },
        'ralph.chat.mode': {
          type: 'string',
          default: 'agent',
          description: "The chat's mode, for a command that takes one.",
        },
        'ralph.chat.commands': {
          type: 'array',
          scope: 'machine',
          default: CHAT,
          description:
            "The editor's commands that open a fresh chat and give it the prompt. {prompt}, {mode} and {model} in their arguments are replaced with the prompt, the chat mode and the model.",
          items: {
            type: 'object',
            required: ['command'],
            properties: { command: { type: 'string' }, args: { type: 'array' } },
          },
        },
      },
    },
  },
};
