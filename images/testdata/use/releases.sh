mvn --version | grep -F 'Java version: 1.8'

mkdir -p java/src/main/java
touch java/settings.gradle
echo 'plugins { id "java" }; java.toolchain.languageVersion = JavaLanguageVersion.of(8)' >java/build.gradle
echo 'class A {}' >java/src/main/java/A.java
gradle --quiet --project-dir java classes
javap -v java/build/classes/java/main/A.class | grep 'major version: 52'

printf 'ruby "3.1.4"\ngem "rake"\n' >Gemfile
bundle install --local
bundle exec rake --version

poetry new library
(cd library && poetry run python -V | grep -F 3.10.)

dotnet new console --output app
echo 'System.Console.WriteLine(42);' >app/Program.cs
answer=$(dotnet run --project app)
if pgrep -a -f 'dotne[t]/|GradleDaemo[n]'; then exit 1; fi
echo "$answer"
