package contract

// browserAssumptions concern pages, or acts, for which GitHub has no API.
var browserAssumptions = []assumption{
	{
		name: "registration", claim: "GitHub takes the manifest that the setup page redirects to it.",
		byHand: "Run `specwarrant serve` with no App, name an organization on its setup page, and see GitHub offer to create the App.",
	},
	{
		name: "check-link", claim: "A waiting check's link leads to the Checks tab, where the run shows its buttons.",
		byHand: "With the server running, open a pull request with a spec. Follow the link in the merge box, and the one in the comment.",
	},
	{
		name: "who-sees-buttons", claim: "Anyone with write access can press a run's buttons.",
		byHand: "Open that run with write access and with read access, in a browser and in the mobile app.",
	},
	{
		name: "member-removed", claim: "The organization event arrives with members: read.",
		byHand: "Remove someone from the organization, and look for organization.member_removed in the App's recent deliveries.",
	},
}
