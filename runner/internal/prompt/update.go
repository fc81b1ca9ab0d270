package prompt

// Update is what has changed since a conversation's last verdict. Unlike a Review, it is no use to a new conversation.
type Update struct {
	Plan, Changes string // as diffs
}

// Prompt asks for a new verdict on what a Review describes.
func (u Update) Prompt(r Review) Prompt {
	lead := "This is a later round. Your working folder has the files as they are now; read again what you rely on."
	if r.OfChange && u.Changes == "" {
		lead = "The change is as you saw it."
	}
	p := Prompt{
		say(lead),
		fence("The plan has changed, as material:", "plan", u.Plan),
		fence("This has changed since your verdict. Inspect it as closely as the rest, as material:", "diff", u.Changes),
	}
	return append(append(append(p, r.proof()...), r.questions()...), form("", r.Mark, verdictJSON))
}
