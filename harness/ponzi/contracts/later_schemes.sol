// SPDX-License-Identifier: MIT
// More schemes, model-labelled. These were written after the features had been chosen.
// No model may learn from them.
pragma solidity ^0.8.20;

abstract contract Guarded {
    uint256 private status = 1;
    address public owner = msg.sender;
    bool public paused;
    error Refused();

    modifier nonReentrant() { if (status == 2) revert Refused(); status = 2; _; status = 1; }
    modifier onlyOwner() { if (msg.sender != owner) revert Refused(); _; }
    modifier running() { if (paused) revert Refused(); _; }

    function setPaused(bool value) external onlyOwner { paused = value; }

    function handOver(address next) external onlyOwner { owner = next; }

    function send(address to, uint256 amount) internal {
        (bool sent,) = to.call{value: amount}("");
        if (!sent) revert Refused();
    }
}

// A fixed return after a lock, from the next people's locks.
contract FixedTerm is Guarded {
    struct Position { uint128 amount; uint64 unlock; bool closed; }
    mapping(address => Position[]) public positions;
    uint16 public returnBps = 12500;
    uint32 public term = 14 days;

    function lock() external payable running {
        require(msg.value >= 0.1 ether && msg.value <= 50 ether);
        positions[msg.sender].push(Position(uint128(msg.value), uint64(block.timestamp + term), false));
    }

    function close(uint256 index) external nonReentrant {
        Position storage position = positions[msg.sender][index];
        require(!position.closed && block.timestamp >= position.unlock);
        position.closed = true;
        send(msg.sender, uint256(position.amount) * returnBps / 10000);
    }
}

// Drips one percent a day up to three times the deposit, to those who name a member.
contract Drip is Guarded {
    struct User { address upline; uint256 deposits; uint256 payouts; uint256 time; }
    mapping(address => User) public users;

    function deposit(address upline) external payable running {
        require(upline == owner || users[upline].deposits > 0, "no upline");
        require(msg.sender == tx.origin && msg.value >= 0.05 ether);
        User storage user = users[msg.sender];
        (user.upline, user.time) = (upline, block.timestamp);
        user.deposits += msg.value;
        send(owner, msg.value / 20);
    }

    function claim() external nonReentrant {
        User storage user = users[msg.sender];
        uint256 due = user.deposits * ((block.timestamp - user.time) / 1 days) / 100;
        if (user.payouts + due > 3 * user.deposits) due = 3 * user.deposits - user.payouts;
        require(due > 0, "nothing yet");
        user.payouts += due;
        user.time = block.timestamp;
        send(msg.sender, due);
    }
}

// Each newcomer repays the one before with a tenth on top, into a balance to be fetched.
contract HotPotato is Guarded {
    address public last;
    uint256 public lastPaid;
    mapping(address => uint256) public credit;

    function grab() external payable {
        require(msg.value >= lastPaid * 12 / 10 && msg.value >= 0.01 ether);
        credit[last] += lastPaid * 11 / 10;
        (last, lastPaid) = (msg.sender, msg.value);
    }

    function fetch() external nonReentrant {
        uint256 amount = credit[msg.sender];
        credit[msg.sender] = 0;
        send(msg.sender, amount);
    }
}

// A binary tree that fills by itself; each seat pays its parent and grandparent.
contract Tree {
    mapping(uint256 => address payable) public seats;
    uint256 public count;

    receive() external payable {
        require(msg.value == 0.2 ether);
        uint256 seat = ++count;
        seats[seat] = payable(msg.sender);
        if (seat >= 2) seats[seat / 2].transfer(0.12 ether);
        if (seat >= 4) seats[seat / 4].transfer(0.06 ether);
    }
}

// A queue as a linked list.
contract LinkedQueue is Guarded {
    struct Link { address next; uint256 owed; }
    mapping(address => Link) links;
    address head;
    address tail;

    function enter() external payable nonReentrant running {
        require(msg.value > 0 && links[msg.sender].owed == 0);
        links[msg.sender].owed = msg.value * 18 / 10;
        if (head == address(0)) head = msg.sender; else links[tail].next = msg.sender;
        tail = msg.sender;
        while (head != address(0) && address(this).balance >= links[head].owed) {
            address payee = head;
            uint256 amount = links[payee].owed;
            head = links[payee].next;
            delete links[payee];
            send(payee, amount);
        }
    }
}

// Shares whose price only rises with each buyer.
contract RisingShares {
    uint256 public price = 1e15;
    mapping(address => uint256) public shares;

    function buy() external payable {
        require(msg.value >= price);
        shares[msg.sender] += msg.value * 1e18 / price;
        price += price / 20;
    }

    function sellAll() external {
        uint256 amount = shares[msg.sender] * price / 1e18;
        shares[msg.sender] = 0;
        payable(msg.sender).transfer(amount);
    }
}

// The owner pays everyone a "dividend" out of the deposits.
contract ManagedFund is Guarded {
    address[] clients;
    mapping(address => uint256) public placed;

    function place() external payable {
        if (placed[msg.sender] == 0) clients.push(msg.sender);
        placed[msg.sender] += msg.value;
    }

    function payDividends() external onlyOwner {
        for (uint256 i; i < clients.length && address(this).balance >= placed[clients[i]] / 8; i++) {
            send(clients[i], placed[clients[i]] / 8);
        }
    }
}

// Interest by the block, paid whenever one sends anything.
contract BlockInterest {
    mapping(address => uint256) invested;
    mapping(address => uint256) atBlock;

    fallback() external payable {
        if (invested[msg.sender] != 0) {
            payable(msg.sender).transfer(invested[msg.sender] * 5 / 100 * (block.number - atBlock[msg.sender]) / 7200);
        }
        atBlock[msg.sender] = block.number;
        invested[msg.sender] += msg.value;
    }
}
