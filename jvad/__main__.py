from jvad.cli.app import main

main()
