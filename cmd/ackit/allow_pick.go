package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/eventlog"
	"ackit/launcher/live"
)

const maxOffers = 20

// pick lists the recent refusals under their fixes, and asks which to grant.
func (a *allowCommand) pick() (chosen []guard.Allowance, err error) {
	offers, err := a.offers()
	if err != nil {
		return nil, err
	}
	out := newPrinter(a.OutOrStdout())
	switch {
	case a.asJSON:
		return nil, printJSON(out, offers)
	case len(offers) == 0:
		out.line("Nothing that was refused lately is left to allow.")
		return nil, nil
	}
	a.printOffers(out, offers)

	answers := bufio.NewScanner(a.InOrStdin())
	ask := func(question string) string {
		fmt.Fprint(out, question)
		if !answers.Scan() {
			out.line("")
		}
		return strings.TrimSpace(answers.Text())
	}
	var picked []live.Offer
	for _, word := range strings.Fields(strings.ReplaceAll(ask("\nAllow which? (numbers, or Enter for none) "), ",", " ")) {
		number, err := strconv.Atoi(word)
		if err != nil || number < 1 || number > min(len(offers), maxOffers) {
			return nil, fmt.Errorf("%q is not a number in the list, so nothing was allowed", word)
		}
		picked = append(picked, offers[number-1])
	}
	for _, offer := range picked {
		if offer.Caution != "" {
			out.line("%s\n  %s", offer.Command, out.yellow(offer.Caution))
			if answer := strings.ToLower(ask("Allow it all the same? [y/N] ")); answer != "y" && answer != "yes" {
				continue
			}
		}
		chosen = append(chosen, offer.Allowance)
	}
	return chosen, nil
}

// offers come from the running sessions or, with none, from the end of the log.
func (a *allowCommand) offers() ([]live.Offer, error) {
	reader := eventlog.NewReader(eventlog.For(os.Environ(), a.policy.Workspace))
	defer reader.Close()
	entries, err := reader.Read()
	entries = slices.DeleteFunc(entries, func(entry eventlog.Entry) bool {
		return entry.Denial == nil || len(a.sessions) > 0 && !slices.ContainsFunc(a.sessions, func(s live.Session) bool { return s.ID == entry.Session })
	})
	return live.Offers(a.policy, entries[max(0, len(entries)-recentEntries):]), err
}

func (a *allowCommand) printOffers(out printer, offers []live.Offer) {
	out.line("The agent chose these, and the policy may be right to refuse them. The latest come first.\n")
	for i, offer := range offers[:min(len(offers), maxOffers)] {
		out.line("%2d  %s", i+1, out.bold(strings.TrimPrefix(offer.Command, "ackit allow ")))
		refused := a.policy.Display(offer.Refused[0])
		if more := len(offer.Refused) - 1; more > 0 {
			refused += fmt.Sprintf(" and %d more", more)
		}
		out.line("    %s", out.dim(fmt.Sprintf("%s: %s [%s]", refused, offer.Reason, fsutil.Printable(strings.Join(offer.Programs, ", ")))))
		if offer.Caution != "" {
			out.line("    %s", out.yellow(offer.Caution))
		}
	}
	if more := len(offers) - maxOffers; more > 0 {
		out.line("and %d earlier ones, which --json lists", more)
	}
}
