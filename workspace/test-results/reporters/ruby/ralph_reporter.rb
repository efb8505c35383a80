# RUBYOPT loads this file into each Ruby process of a check. It records the results of RSpec, Minitest and
# test-unit, which records.ts reads. It requires no library, because a library that is loaded before Bundler may
# have another version than the one that the project has locked.
module RalphReporter
  RESULTS = File.expand_path('../results', __dir__)

  class << self
    # Writes one result at once, because the process may exit at any moment.
    def record(file, titles, status)
      line = %({"file":#{quote(file)},"titles":[#{titles.map { |title| quote(title) }.join(',')}],"status":"#{status}"}\n)
      output.syswrite(line)
    rescue StandardError
      nil
    end

    # Removes what `prepareReporters` added, so that the programs that tests start run without this reporter.
    # The file is opened now, because a test may replace `File`.
    def start
      output
      ['RUBYOPT', 'BUNDLER_ORIG_RUBYOPT'].each do |name|
        ENV[name] &&= ENV[name].sub(/ ?-r\S*ralph_reporter\S*/, '')
      end
    rescue StandardError
      nil
    end

    private

    def output
      @output ||= File.open(File.join(RESULTS, "ruby-#{Process.pid}.jsonl"), 'ab')
    end

    def quote(text)
      escaped = text.to_s.dup.force_encoding('UTF-8').scrub.gsub(/["\\\x00-\x1f]/) { |char| format('\u%04x', char.ord) }
      %("#{escaped}")
    end
  end

  module RSpecResults
    STATUSES = { passed: 'passed', failed: 'failed', pending: 'skipped' }.freeze

    def start(*)
      RalphReporter.start
      super
    end

    def example_finished(example)
      groups = example.example_group.parent_groups.reverse.map(&:description)
      # RSpec names an example that has no title after its matcher or its line, and both can change.
      title = example.metadata[:description_args].empty? ? '(example)' : example.description
      file = File.expand_path(example.metadata[:rerun_file_path] || example.file_path)
      RalphReporter.record(file, [*groups, title], STATUSES[example.execution_result.status])
      super
    end

    def notify_non_example_exception(_exception, context)
      RalphReporter.record(nil, [context[/while loading (?:\.\/)?(.*)\./, 1] || context], 'error')
      super
    end
  end

  module MinitestResults
    def start(*)
      RalphReporter.start
      super
    end

    def record(result)
      status = result.skipped? ? 'skipped' : (result.passed? ? 'passed' : 'failed')
      suite = result.respond_to?(:klass) ? result.klass : result.class.name
      # Minitest numbers each `it`, so a new test would rename the tests after it.
      RalphReporter.record(nil, [suite, result.name.to_s.sub(/\Atest_\d{4}_/, '')], status)
      super
    end
  end

  module TestUnitResults
    def run(result, *)
      RalphReporter.start
      known = result.faults.size
      value = super
      faults = result.faults.drop(known).select { |fault| fault.test_name == name }.map(&:label)
      status = (faults & %w[Failure Error]).any? ? 'failed' : ((faults & %w[Omission Pending]).any? ? 'skipped' : 'passed')
      RalphReporter.record(nil, [self.class.name, local_name], status)
      value
    end
  end

  HOOKS = {
    'RSpec::Core::Reporter' => RSpecResults,
    'Minitest::CompositeReporter' => MinitestResults,
    'Test::Unit::TestCase' => TestUnitResults
  }.freeze
  # A class may define its own `name`.
  NAME = Module.instance_method(:name)

  TracePoint.new(:end) do |event|
    hook = HOOKS[NAME.bind(event.self).call]
    event.self.prepend(hook) if hook
  end.enable
end
