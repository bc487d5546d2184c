package sandbox

// Each service does one job on the state that the Server holds.
type (
	apiService     struct{ *Server } // routes a request to its handler, and injects the faults that are set
	authService    struct{ *Server } // identifies callers and checks their permissions
	appService     struct{ *Server } // registers and installs Apps, and issues their tokens
	oauthService   struct{ *Server } // signs people in to an App
	peopleService  struct{ *Server } // serves users, collaborators and teams
	repoService    struct{ *Server } // creates, renames and transfers repositories
	contentService struct{ *Server } // serves commits, files and git objects
	refService     struct{ *Server } // moves branches, for the API and for git pushes
	ruleService    struct{ *Server } // serves rulesets, branch protection and CODEOWNERS
	pullService    struct{ *Server } // opens, updates and closes pull requests
	issueService   struct{ *Server } // serves comments, labels and events
	reviewService  struct{ *Server } // serves reviews and review requests
	mergeService   struct{ *Server } // merges pull requests directly, in a queue or in a stack
	checkService   struct{ *Server } // serves check runs, workflow runs and artifacts
	controlService struct{ *Server } // serves the sandbox's own endpoints, which GitHub does not have
	webhookService struct{ *Server } // builds and delivers webhooks
	viewService    struct{ *Server } // renders shared objects as GitHub's JSON
	storageService struct{ *Server } // seeds, saves and restores the state
)

// services lets one service call another by name.
type services struct {
	router     apiService
	auth       authService
	appAPI     appService
	oauth      oauthService
	peopleAPI  peopleService
	repoAPI    repoService
	contentAPI contentService
	refAPI     refService
	ruleAPI    ruleService
	pullAPI    pullService
	issueAPI   issueService
	reviewAPI  reviewService
	mergeAPI   mergeService
	checkAPI   checkService
	controlAPI controlService
	webhooks   webhookService
	views      viewService
	storage    storageService
}

func newServices(s *Server) services {
	return services{
		apiService{s}, authService{s}, appService{s}, oauthService{s}, peopleService{s}, repoService{s}, contentService{s},
		refService{s}, ruleService{s}, pullService{s}, issueService{s}, reviewService{s}, mergeService{s},
		checkService{s}, controlService{s}, webhookService{s}, viewService{s}, storageService{s},
	}
}
