# The adapter for RSpec, which requires it through SPEC_OPTS. instrumentation.py describes the folder
# that it writes to, and readers/adapter_log.py the lines.
#
# RSpec decides its exit code from what each example's `run` returns. A quarantined example that
# failed returns true, and stays a failure in the output and in other reports.
module Flaketui
  FOLDER = ENV.delete("FLAKETUI_RESULTS")

  # Loading the json library here could activate another version than the project's Gemfile wants.
  def self.json(value)
    case value
    when Hash then "{#{value.compact.map { |key, each| "#{json(key.to_s)}:#{json(each)}" }.join(',')}}"
    when String
      text = value.dup.force_encoding("UTF-8").scrub
      "\"#{text.gsub(/["\\\x00-\x1f]/) { |char| format('\\u%04x', char.ord) }}\""
    else value.to_s
    end
  end

  class Adapter
    attr_reader :excused

    def initialize
      @root = Dir.pwd
      @excused = 0
      @pid = Process.pid
      # Tests may replace File with a fake, so the log is opened before they run.
      @log = File.open(File.join(FOLDER, "rspec-#{@pid}-#{now}.jsonl"), "a").tap { |file| file.sync = true }
      write(flaketuiAdapter: 1, runner: "rspec", root: @root, start: now, os: RUBY_PLATFORM)
    end

    def record(example, **fields)
      path = example.metadata[:rerun_file_path]
      write(key: example.id, classname: file_of(example), source: file_of(example), name: example.full_description,
            line: (example.metadata[:line_number] if example.metadata[:file_path] == path), **fields)
    end

    def write(line)
      @log.write("#{Flaketui.json(line.merge(at: now))}\n") if Process.pid == @pid
    end

    def excuse(example)
      return false unless covers?(example)

      File.write(File.join(FOLDER, "excused"), "#{file_of(example)} › #{one_line(example.full_description)}\n", mode: "a")
      @excused += 1
      true
    end

    def message_of(error)
      frames = RSpec.configuration.backtrace_formatter.format_backtrace(error.backtrace)
      heading = error.class.name.to_s.start_with?("RSpec") ? error.message.strip : "#{error.class}: #{error.message}"
      [heading, *frames].join("\n")
    end

    private

    # `Rule` in quarantine_rules.py says what must match.
    def covers?(example)
      title = one_line(example.full_description)
      source = File.expand_path(file_of(example), @root)
      source = File.realpath(source) if File.exist?(source)
      titles = [*example.example_group.parent_groups.reverse.map(&:description), example.description]
      rules.any? do |rule|
        [nil, source].include?(rule["source"]) &&
          [nil, file_of(example)].include?(rule["file"]) &&
          (!rule["group"] || rule["group"] == titles.first(rule["group"].size).map { |each| one_line(each) }) &&
          (!rule["title"] || Regexp.new(rule["title"]).match?(title)) &&
          (!rule["id"] || rule["id"] == Digest::SHA256.hexdigest("#{rule['idFile']}\0#{title}")[0, 12])
      end
    end

    def rules
      @rules ||= begin
        require "digest"
        require "json"
        JSON.parse(File.read(File.join(FOLDER, "quarantine.json"))).select { |rule| [nil, "rspec"].include?(rule["runner"]) }
      end
    end

    # A shared example is written in one file, and belongs to the file that includes it.
    def file_of(example)
      example.metadata[:rerun_file_path].delete_prefix("./")
    end

    def one_line(text)
      text.dup.force_encoding("UTF-8").scrub.gsub(/\r\n|[\r\n\t]/, " ").strip.unicode_normalize(:nfc)
    end

    def now
      (RSpec::Core::Time.now.to_f * 1000).round
    end
  end

  module Example
    def run(*)
      super || ADAPTER.excuse(self)
    end
  end

  module Reporter
    def example_started(example)
      ADAPTER.record(example) unless RSpec.configuration.dry_run?
      super
    end

    def example_finished(example)
      result = example.execution_result
      unless RSpec.configuration.dry_run?
        ADAPTER.record(example, status: result.status == :pending ? "skipped" : result.status.to_s,
                                duration: result.run_time * 1000, start: (result.started_at.to_f * 1000).round,
                                message: result.exception && ADAPTER.message_of(result.exception))
      end
      super
    end

    def notify_non_example_exception(error, context)
      ADAPTER.write(runnerError: "#{ADAPTER.message_of(error)}\n#{context}")
      super
    end

    def fail_fast_limit_met?
      limit = RSpec.configuration.fail_fast
      super && failed_examples.size - ADAPTER.excused >= (limit == true ? 1 : limit)
    end
  end

  if FOLDER && File.directory?(FOLDER)
    ADAPTER = Adapter.new
    RSpec::Core::Example.prepend(Example)
    RSpec::Core::Reporter.prepend(Reporter)
  end
end
