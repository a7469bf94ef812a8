"""Pull requests for the stand-in GitHub, in the few calls that `gh pr create` and `gh api` make."""

from tests.support.github import HOST, REPO


def serve_pulls(github):
    """Teach `github` pull requests. Returns the list that they are added to."""
    pulls = []
    owner, name = REPO.split("/")

    def graphql(query, body):
        text, variables = body["query"], body.get("variables", {})
        if "createPullRequest" in text:
            number = 100 + len(pulls)
            found = {"id": f"PR{number}", "number": number, "url": f"http://{HOST}/{REPO}/pull/{number}"}
            pulls.append({**variables["input"], **found, "state": "OPEN"})
            return {"data": {"createPullRequest": {"pullRequest": found}}}
        if "pullRequests(" in text:
            same = [pull for pull in pulls if pull["headRefName"] == variables["headRefName"]]
            return {"data": {"repository": {"pullRequests": {"nodes": same}}}}
        repository = {
            "id": "R1",
            "name": name,
            "owner": {"login": owner},
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
        }
        if "repo_000" in text:
            return {"data": {"viewer": {"login": owner}, "repo_000": repository}}
        return {"data": {"repository": repository}}

    def pull(query, body, number):
        pulls[int(number) - 100].update(body or {})
        return pulls[int(number) - 100]

    github.routes["POST", "/graphql"] = graphql
    github.routes["GET", rf"/repos/{REPO}/pulls/(\d+)"] = pull
    github.routes["PATCH", rf"/repos/{REPO}/pulls/(\d+)"] = pull
    return pulls
