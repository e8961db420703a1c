from botkit.cli.app import main

main()
