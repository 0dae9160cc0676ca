from steps_py.cli.main import main

main()
