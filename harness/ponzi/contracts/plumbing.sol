// SPDX-License-Identifier: MIT
// Proxies, a factory, and contracts whose nature depends on their state. Model-labelled test cases.
pragma solidity ^0.8.20;

abstract contract Forwarder {
    function target() internal view virtual returns (address);

    fallback() external payable {
        address to = target();
        assembly {
            calldatacopy(0, 0, calldatasize())
            let ok := delegatecall(gas(), to, 0, calldatasize(), 0, 0)
            returndatacopy(0, 0, returndatasize())
            if iszero(ok) { revert(0, returndatasize()) }
            return(0, returndatasize())
        }
    }
}

contract UpgradeableProxy is Forwarder {
    bytes32 constant SLOT = bytes32(uint256(keccak256("eip1967.proxy.implementation")) - 1);
    event Upgraded(address indexed implementation);

    constructor(address implementation) { upgradeTo(implementation); }

    function upgradeTo(address implementation) public {
        bytes32 slot = SLOT;
        assembly { sstore(slot, implementation) }
        emit Upgraded(implementation);
    }

    function target() internal view override returns (address implementation) {
        bytes32 slot = SLOT;
        assembly { implementation := sload(slot) }
    }
}

contract Beacon {
    address public implementation;
    event Upgraded(address indexed implementation);

    constructor(address first) { implementation = first; }

    function upgradeTo(address next) external { implementation = next; emit Upgraded(next); }
}

contract BeaconProxy is Forwarder {
    bytes32 constant SLOT = bytes32(uint256(keccak256("eip1967.proxy.beacon")) - 1);

    constructor(address beacon) {
        bytes32 slot = SLOT;
        assembly { sstore(slot, beacon) }
    }

    function target() internal view override returns (address) {
        (bytes32 slot, Beacon beacon) = (SLOT, Beacon(address(0)));
        assembly { beacon := sload(slot) }
        return beacon.implementation();
    }
}

contract FixedBeaconProxy is Forwarder {
    Beacon immutable beacon;

    constructor(Beacon given) { beacon = given; }

    function target() internal view override returns (address) { return beacon.implementation(); }
}

// Chooses its target by selector, so there is no one code to judge.
contract Diamond is Forwarder {
    mapping(bytes4 => address) facets;

    function target() internal view override returns (address) { return facets[msg.sig]; }
}

// A diamond that lists its facets, as EIP-2535 requires. Its own storage is far from theirs.
contract ListingDiamond is Forwarder {
    uint256[1000] gap;
    mapping(bytes4 => address) facets;
    address[] listed;
    address public owner = msg.sender;

    constructor(address depositFacet, address withdrawalFacet) {
        (facets[DepositFacet.invest.selector], facets[WithdrawalFacet.withdraw.selector]) = (depositFacet, withdrawalFacet);
        listed = [depositFacet, withdrawalFacet];
    }

    function facetAddresses() external view returns (address[] memory) { return listed; }
    function target() internal view override returns (address) { return facets[msg.sig]; }
}

// Neither facet is a scheme without the other.
contract DepositFacet {
    mapping(address => uint256) invested;
    mapping(address => uint256) since;

    function invest() external payable { (invested[msg.sender], since[msg.sender]) = (msg.value, block.timestamp); }
}

contract WithdrawalFacet {
    mapping(address => uint256) invested;
    mapping(address => uint256) since;

    function withdraw() external {
        uint256 due = invested[msg.sender] * (block.timestamp - since[msg.sender]) / 25 days;
        since[msg.sender] = block.timestamp;
        payable(msg.sender).transfer(due);
    }
}

contract Dollar {
    mapping(address => uint256) public balanceOf;
    uint8 public decimals = 6;
    event Transfer(address indexed from, address indexed to, uint256 amount);

    constructor() { balanceOf[msg.sender] = 1e15; }
    function transfer(address to, uint256 amount) external returns (bool) { return transferFrom(msg.sender, to, amount); }

    function transferFrom(address from, address to, uint256 amount) public returns (bool) {
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        emit Transfer(from, to, amount);
        return true;
    }
}

// Its token, its daily rate and its fee are all in storage, so its terms can be read only from there.
contract StoredTerms {
    Dollar token;
    uint256 rate;
    uint256 fee = 8;
    address owner = msg.sender;
    mapping(address => address) upline;
    mapping(address => uint256) invested;
    mapping(address => uint256) since;

    constructor(Dollar dollar, uint256 dailyRate) { (token, rate) = (dollar, dailyRate); }

    function invest(address referrer, uint256 amount) external {
        require(amount >= 10e6);
        token.transferFrom(msg.sender, address(this), amount);
        token.transfer(owner, amount * fee / 100);
        (invested[msg.sender], since[msg.sender]) = (amount, block.timestamp);
        if (invested[referrer] > 0) upline[msg.sender] = referrer;
        address up = upline[msg.sender];
        for (uint256 level; level < 3 && up != address(0); level++) {
            token.transfer(up, amount / 50);
            up = upline[up];
        }
    }

    function withdraw() external {
        uint256 due = invested[msg.sender] * rate / 1000 * (block.timestamp - since[msg.sender]) / 1 days;
        since[msg.sender] = block.timestamp;
        token.transfer(msg.sender, due);
    }
}

// Pays only against a signature, which nobody in a simulation can make.
contract SignedPayouts {
    mapping(address => uint256) deposited;

    function deposit() external payable { deposited[msg.sender] += msg.value; }

    function claim(uint256 amount, uint8 v, bytes32 r, bytes32 s) external {
        require(ecrecover(keccak256(abi.encode(msg.sender, amount)), v, r, s) == address(0x5167));
        deposited[msg.sender] = 0;
        payable(msg.sender).transfer(amount);
    }
}

contract Factory {
    function make(bytes memory code) external returns (address made) {
        assembly { made := create(0, add(code, 32), mload(code)) }
    }
}

// Its price is in a table that only its constructor fills.
contract TabledQueue {
    mapping(uint256 => uint256) public prices;
    address[] line;
    uint256 head;

    constructor() { prices[0] = 1 ether; }

    function join(uint256 level) external payable {
        require(prices[level] > 0 && msg.value == prices[level]);
        line.push(msg.sender);
        if (line.length % 2 == 0) payable(line[head++]).transfer(2 * msg.value);
    }
}

// Its target shares a slot with a counter, and changes without an event.
contract QuietProxy is Forwarder {
    uint32 visits;
    address logic;

    function visit() external { visits++; }
    function setLogic(address next) external { logic = next; }
    function target() internal view override returns (address) { return logic; }
}

contract QuietBeacon {
    address public implementation;

    function setLogic(address next) external { implementation = next; }
}

// Stands for a multisig wallet, through which an upgrade is no transaction's own call.
contract Relay {
    function setLogic(QuietProxy proxy, address next) external { proxy.setLogic(next); }
}

// Takes a sponsor's name with each payment, and leaves the rest to a server.
contract Sponsored {
    address payable immutable treasury = payable(address(0x7EA5));
    event Paid(address member, address sponsor, uint256 amount);

    function pay(address sponsor) external payable {
        emit Paid(msg.sender, sponsor, msg.value);
        treasury.transfer(msg.value);
    }
}

// A second contract holds the deposits and keeps the accounts.
contract Frontage {
    function pay() external payable { Sponsored(address(0xB00C5)).pay{value: msg.value}(msg.sender); }
}

// What it pays depends on another contract's answer, of which the simulation makes next to nothing.
contract PaysAsTold {
    mapping(address => uint256) deposited;

    function deposit() external payable { deposited[msg.sender] += msg.value; }

    function withdraw() external {
        require(deposited[msg.sender] > 0);
        deposited[msg.sender] = 0;
        payable(msg.sender).transfer(uint160(Beacon(address(0xB00C5)).implementation()) % 1000);
    }
}
