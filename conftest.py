pytest_plugins = ["tfconform.plugin"]
