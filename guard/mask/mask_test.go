package mask

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

func apply(t *testing.T, path, content string, options Options) string {
	t.Helper()
	masked, err := Apply(path, []byte(content), options)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return strings.TrimRight(strings.Replace(string(masked), "# Masked by ackit.", "", 1), "# \n")
}

func TestDotenvValues(t *testing.T) {
	example := Options{Examples: [][]byte{[]byte("REGION=eu-west-1\nBUCKET=changeme\n")}}
	for line, want := range map[string]string{
		"DEBUG=true":                    "",
		"PORT=5432":                     "",
		"TOKEN_TTL=3600":                "",
		"NODE_ENV=development":          "",
		"EMPTY=":                        "",
		"VITE_TITLE='My # shop'":        "",
		"NEXT_PUBLIC_KEY=pk_test_1":     "",
		"ALIAS=${OTHER}":                "",
		"REGION=eu-west-1":              "",
		"API=http://localhost:3000/api": "",
		"DB=file:./dev.db":              "",
		"DB=sqlite:///./dev.db":         "",

		"BUCKET=acme-prod":                       "BUCKET=masked",
		"ZONE=eu-west-1":                         "ZONE=masked",
		"PIN=1234":                               "PIN=0000",
		"ACCOUNT=123456789012":                   "ACCOUNT=000000000000",
		"DB_PASSWORD=test":                       "DB_PASSWORD=masked",
		"PASSWORD=$ecret":                        "PASSWORD=masked",
		"PASSWORD=a#b":                           "PASSWORD=masked",
		"export A = \"b\\\"c\" # old: hunter2":   `export A = "masked"`,
		`DIR='C:\dir\'`:                          "DIR='masked'",
		"PORT=80 # was hunter2":                  "PORT=80",
		"KEY=\"line one\nline two=\"":            `KEY="masked-by-ackit-xx"`,
		"MAIL=ops@acme.com":                      "MAIL=masked@masked.invalid",
		`HOSTS=["a.acme.com"]`:                   `HOSTS='["masked"]'`,
		"DB=postgres://u:p@db.acme.com:5432/x?a": "DB=postgres://masked:masked@masked.invalid:5432/masked?masked=1",
		"DB=redis://:p@localhost:6379/0":         "DB=redis://masked:masked@localhost:6379/0",
		"DB=mysql://root:1234/5@db/x":            "DB=mysql://masked.invalid",
		"HOOK=https://hooks.acme.com/T0/B0/x":    "HOOK=https://masked.invalid/masked",
		"TOKEN=abc12345\nVITE_U=x?t=abc12345":    "TOKEN=masked\nVITE_U=x?t=masked-1",
	} {
		if want == "" {
			want = line
		}
		if got := apply(t, ".env.local", "# a comment\n"+line+"\n", example); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range []struct{ path, content, want string }{
		{"a.json", "{\n  // hunter2\n  \"a\": [\"b\", 8080, 1234567, null],\n  \"pin\": 42,\n}", "{\n  \"a\": [\"masked\", 8080, 0, null],\n  \"pin\": 0\n}"},
		{"a.yml", "# hunter2\na: &x b # c\nd: *x\ne: |\n  f\ng: ~\n---\nport: 80\n", "a: &x masked\nd: *x\ne: masked\ng: ~\n---\nport: 80"},
		{"a.toml", "# hunter2\n[[a.'b c']]\nd = [ # x\n 'e', 1, {f = 1.23456}]\ng = true\n", "[[a.'b c']]\nd = [\"masked\", 1, {f = 0.0}]\ng = true"},
		{"a.xml", `<?xml version="1.0"?><a xmlns:n="u" b="c"><!-- d --><n:e>f<![CDATA[g]]></n:e><add key="K" value="v"/></a>`, `<a xmlns:n="u" b="masked"><n:e>masked</n:e><add key="K" value="masked"/></a>`},
		{"a.ini", "; hunter2\n[a]\nb = \"c\" ; d\ne: f\n  g\nskip-ssl\n", "[a]\nb = \"masked\"\ne: masked\n  masked\nskip-ssl"},
		{"a.properties", "! hunter2\r\na\\ b : c\\\r\n  d\r\nport 80", "a\\ b=masked\nport=80"},
		{"credentials", "[default]\naws_access_key_id = abc\n", "[default]\naws_access_key_id = masked"},
		{"keys.json", `{"ghp_0123456789abcdefghij": true, "ghp_9876543210abcdefghij": true}`, `{"masked-1": true, "masked-2": true}`},

		// In a tool's settings, only the logins go.
		{
			"/h/.npmrc", "@auth:registry=https://npm.acme.com/\n//npm.acme.com/:_authToken=abc\n_auth=dTpw\nignore-scripts=true\ninit-author-name=Jo\nproxy=http://u:p@proxy:3128\n//b/:_authToken=${NPM_TOKEN}",
			"@auth:registry=https://npm.acme.com/\n//npm.acme.com/:_authToken=masked\n_auth=bWFza2VkOm1hc2tlZA==\nignore-scripts=true\ninit-author-name=Jo\nproxy=http://masked:masked@proxy:3128\n//b/:_authToken=${NPM_TOKEN}",
		},
		{"/h/.npmrc", "a=b\n  _password=c\nregistry=https://r.io:8443/@acme/\n", "a=b\n  masked\nregistry=https://r.io:8443/@acme/"},
		{"/h/.npmrc", "registry=https://r.io/a1B2c3D4e5F6g7H8i9J0/\n//r.io/a1B2c3D4e5F6g7H8i9J0/:always-auth=true", "registry=https://r.io/masked-by-ackit-xxxx/\n//r.io/masked-1/:always-auth=true"},
		{"/dotfiles/dot_npmrc", "// was npm_Ab1\noffline\nignore-scripts=true", "offline\nignore-scripts=true"},
		{"a.json", "", ""},
		{"/h/pip.conf", "[global]\nextra-index-url =\n  https://u:p/q@a/simple\n  https://b/simple\n", "[global]\nextra-index-url =\n  https://masked:masked@a/simple\n  https://b/simple"},
		{"/h/.yarnrc.yml", "npmScopes:\n  a:\n    npmRegistryServer: https://a\n    npmAuthIdent: u:p\n", "npmScopes:\n  a:\n    npmRegistryServer: https://a\n    npmAuthIdent: masked"},
		{"/h/gh/hosts.yml", "github.com:\n  user: jo\n  oauth_token: abc\n  git_protocol: ssh\n", "github.com:\n  user: jo\n  oauth_token: masked\n  git_protocol: ssh"},
		{"/h/.docker/config.json", `{"auths":{"r.io":{"auth":"dTpw"}},"credsStore":"pass"}`, `{"auths":{"r.io":{"auth":"bWFza2VkOm1hc2tlZA=="}},"credsStore":"pass"}`},
		{"/h/.m2/settings.xml", "<server><id>a</id><password>b</password><httpHeaders><name>T</name><value>c</value></httpHeaders></server>", "<server><id>a</id><password>masked</password><httpHeaders><name>T</name><value>masked</value></httpHeaders></server>"},
		{"/h/.m2/settings.xml", "<?xml version='1.0' encoding='ISO-8859-1'?><name>Zo\xeb</name>", "<name>Zoë</name>"},
		{"/h/gradle.properties", "org.gradle.jvmargs=-Xmx2g -Dhttp.proxyPassword=b\ngpr.key=c\nwho=Zoë", "org.gradle.jvmargs=-Xmx2g -Dhttp.proxyPassword=masked\ngpr.key=masked\nwho=Zo\\u00eb"},
		{"/h/.bundle/config", "BUNDLE_GEMS__ACME__COM: u:p\nBUNDLE_BUILD__PG: --with-x\n", "BUNDLE_GEMS__ACME__COM: masked\nBUNDLE_BUILD__PG: --with-x"},
	} {
		if got := apply(t, c.path, c.content, Options{}); got != c.want {
			t.Errorf("%s:\n%s\ngot:\n%s\nwant:\n%s", c.path, c.content, got, c.want)
		}
	}
}

func TestWhatDoesNotParseIsAnErrorThatQuotesNothing(t *testing.T) {
	for _, c := range [][2]string{
		{".env", "A=b\nhunter2\n"}, {".env", "A=\"hunter2\n"}, {".env", "A='b'hunter2"}, {".env", "A=b\nhunter2=="}, {".env", "A=hunter2\x00"},
		{"a.json", `{"a": hunter2}`}, {"a.yaml", "a: *hunter2"}, {"a.toml", "a = hunter2"}, {"a.xml", "<a>&hunter2;</a>"}, {"a.xml", "<a></hunter2>"},
		{"a.ini", "hunter2"}, {"a.properties", `a=\uhunter2`}, {"notes", "the password is hunter2: keep it"},
		{".env", "A=" + strings.Repeat("hunter2", MaxSize)},
		{"a.json", strings.Repeat("[", MaxSize)}, {"a.yaml", strings.Repeat("[", MaxSize)}, {"a.toml", "a=" + strings.Repeat("[", MaxSize-2)},
		{"a.xml", strings.Repeat("<a>", MaxSize/3)},
	} {
		if masked, err := Apply(c[0], []byte(c[1]), Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s %.40q: got %.40q, %v", c[0], c[1], masked, err)
		}
	}
}

func TestAnErrorNamesItsLine(t *testing.T) {
	for path, content := range map[string]string{
		".env": "\nA\n", "a.ini": "\nA\n", "a.json": "{\nA}", "a.yaml": "a: b\n c: d\n", "a.toml": "\na = b\n", "a.xml": "<a>\n<</a>",
	} {
		if _, err := Apply(path, []byte(content), Options{}); err == nil || !strings.HasPrefix(err.Error(), "line 2 ") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// Each is as large as a file may be, in a shape that would take minutes if time grew as its square.
func TestLargeFiles(t *testing.T) {
	fill := func(piece string) string { return strings.Repeat(piece, MaxSize/len(piece)-10) }
	for _, c := range [][2]string{
		{".env", fill("A='\\'\n")}, {".env", "A='" + fill("\\' ") + "x'"}, {".npmrc", "a=" + fill("://a:")},
		{"a.json", `{"` + fill("k")[:MaxSize/2] + `":[` + fill("1,")[:MaxSize/4] + "1]}"},
	} {
		if _, err := Apply(c[0], []byte(c[1]), Options{}); err != nil {
			t.Errorf("%.20q: %v", c[1], err)
		}
	}
}

func TestTheCopyHasTheSizeThatStatShows(t *testing.T) {
	content := "# Ask ops for these\nTOKEN=abcdefghi\n"
	if masked, err := Apply(".env", []byte(content), Options{}); err != nil || len(masked) != len(content) {
		t.Errorf("got %q, %v", masked, err)
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	const content = "\ufeffPORT=80\r\nA=\"b\"\r\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune(content)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{content, string(wide)} {
		if got := apply(t, ".env", saved, Options{}); got != "PORT=80\nA=\"masked\"" {
			t.Errorf("%q gave %q", saved, got)
		}
	}
}

func TestSecrets(t *testing.T) {
	got, err := Secrets(".env", []byte("PORT=8080\nNAME=shop\nPASSWORD=hunter2\nDB=pg://u:swordfish@h\nVITE_A=abcdefghij\n"))
	if want := []string{"hunter2", "pg://u:swordfish@h", "swordfish"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
