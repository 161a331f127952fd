import type { Language } from "./language.ts";

export const ruby: Language = {
  manifest: /^Gemfile(?:\.lock)?$/,
  versionFiles: [".ruby-version"],
  programs: /^(?:ruby|gem|bundler?|rake|rails|rspec|rubocop)$/,

  async read(repository, folder) {
    const has = (...names: string[]): string | undefined => repository.first(folder, ...names);
    const gems = (await Promise.all([has("Gemfile"), has("Gemfile.lock")].map((path) => repository.text(path)))).join(
      "\n",
    );
    const hasTests = repository.below(folder, /^test\/.*\.rb$/).length > 0 || /\b(?:minitest|test-unit)\b/.test(gems);
    const usesRspec =
      has(".rspec", "spec/spec_helper.rb") || (!repository.below(folder, /^test\//)[0] && /\brspec\b/.test(gems));
    const runner = usesRspec ? "rspec" : hasTests && (has("bin/rails") ? "rails test" : has("Rakefile") && "rake test");
    return {
      source: has("Gemfile.lock", "Gemfile") ?? "",
      install: ["bundle install"],
      test: runner ? [`bundle exec ${runner}`] : [],
      version: /^ruby ["']([^"']+)/m.exec(gems)?.[1],
    };
  },
};
