from support.files import skill


def draft(api, body, name="coach", server=True, files=None, **options):
    [report] = api.publish(skill(name, body, files, server=server), draft=True, **options)
    return report


def states(api, name="coach", **more):
    return [one["state"] for one in api.admin("list_revisions", skill=name, **more)["revisions"]]


def run(api, name="coach", after=None, **more):
    previous = after and after["runId"]
    return api.call("run_skill", skill=name, request="Hi", previousRunId=previous, **more)


def prompt(model):
    return model.requests[-1]["system"][0]["text"]
