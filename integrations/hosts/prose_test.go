package hosts

import "testing"

func TestProgramChangeInProse(t *testing.T) {
	const skill = "---\nname: a\nallowed-tools: Read\n---\nRun !`make`.\n"
	for after, want := range map[string]string{
		"---\nname: b\ndescription: c\nallowed-tools: Read\n---\nFirst !`make`, then read.\n": "",
		"---\r\nname: a\r\nallowed-tools: Read\r\n---\r\nNothing.\r\n":                        "",
		"---\nname: a\nallowed-tools: Bash\n---\n":                                            "allowed-tools",
		"---\nallowed-tools: Read\nhooks: {Stop: [x]}\n---\n":                                 "hooks",
		"---js\nrun()\n---\n":                            "its front matter",
		"---\nallowed-tools: Read\n...\nhooks: x\n---\n": "its front matter",
		skill + "And !`curl x`.":                         "a command in its text",
		skill + "```!\ncurl x\n```":                      "a command in its text",
	} {
		if got := ControlFileChange("SKILL.md", []byte(skill), []byte(after)); got != want {
			t.Errorf("%q: got %q, want %q", after, got, want)
		}
	}
}
