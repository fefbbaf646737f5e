package stack

var (
	rubyLibraries = []library{
		libraryNamed(`gem ["']pg["']`, "libpq-dev"),
		libraryNamed(`gem ["']mysql2["']`, "default-libmysqlclient-dev"),
		libraryNamed(`^    psych \(|["'](rails|railties|rdoc|irb|debug)["']`, "libyaml-dev"),
		libraryNamed(`gem ["'](ruby-vips|image_processing)["']`, "libvips42"),
	}
	rakeHasTests = pattern(`TestTask|task\b.*\btest\b`)
)

func planRuby(p *part) {
	p.addLibraries(rubyLibraries, p.readAll("Gemfile", "Gemfile.lock"))
	p.setup = []string{"bundle install"}
	switch {
	case p.lacksTests():
		p.noteNoTests()
	case p.has(".rspec", "spec/spec_helper.rb", "spec/*_spec.rb"):
		p.check = []string{"bundle exec rspec"}
	case p.has("bin/rails"):
		p.check = []string{"bundle exec rails test"}
	case rakeHasTests.MatchString(p.readAll("Rakefile", "rakelib/*.rake", "tasks/*.rake")):
		p.check = []string{"bundle exec rake test"}
	case p.has("spec") && !p.has("test"):
		p.check = []string{"bundle exec rspec"}
	case p.has("test"):
		p.check = []string{
			`bundle exec ruby -Ilib -Itest -e 'Dir["./test/**/{test_*,*_test}.rb"].sort.each { |f| require f }'`,
		}
	default:
		p.noteNoTests()
	}
}
