from tests.real.suites import Suite

_SPEC = """
RSpec.configure { |config| config.after(:suite) { raise "the database is gone" if ENV["OUTSIDE"] } }
RSpec.describe "shop" do
  it("flaky") { expect(ENV["FLAKE"]).to be_nil }
  it "later" do
    File.write(ENV["MARKER"], "")
    Process.kill("KILL", Process.pid) if ENV["CRASH"]
    expect(ENV["BUG"]).to be_nil
  end
end
"""

SUITES = {
    "rspec": Suite(
        "rspec",
        {"spec/shop_spec.rb": _SPEC},
        {"spec/more_spec.rb": 'require "missing"'},
        "rspec --fail-fast",
    )
}
